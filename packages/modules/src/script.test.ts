import { decodeBundle, documentationFile } from "@muster/protocol";
import { expect, test } from "vitest";
import { Bundler } from "./bundler.ts";
import { mayPrintJson, scriptModuleOf } from "./script.ts";

test("the comment at the top of a script documents it", () => {
  const source = "#!/bin/sh\n# shellcheck shell=sh\n# Rotates logs.\n# no_log: token\n# keep: how many\nrotate # now\n";
  const bundler = new Bundler();
  const module = scriptModuleOf("rotate", Buffer.from(source), bundler);
  const [bundle = Buffer.alloc(0)] = bundler.sourceOf("rotate", [module]).bundles;
  expect(module).toMatchObject({ summary: "Rotates logs.", noLog: { names: ["token"] } });
  expect(String(decodeBundle(bundle).get(documentationFile))).toBe("    keep: how many\n");
});

test.each([
  ["echo \"hello $name\"; awk '{ print $1 }'", false],
  ["echo '{\"changed\": false}'", true],
  ['echo "{\\"changed\\": $x}"', true],
  ["print(json.dumps(result))", true],
])("tells whether %s may print JSON", (source, may) => {
  expect(mayPrintJson(Buffer.from(source))).toBe(may);
});
