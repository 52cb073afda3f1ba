import type { JsonObject } from "@muster/base";
import type { Module } from "@muster/protocol";
import { defineFunction, type MusterFunction } from "../functions/function.ts";
import type { Parameters } from "../functions/parameters.ts";

const anyParameters: Parameters = { options: { type: "rest", named: true, help: "Whatever the function takes." } };

/** Each run starts a Node process. packages/modules/src/javascript/runner.ts reads the request in that process. */
export function javascriptFunction({
  name,
  summary,
  entry,
  honoursCheck,
  parametersJson,
  bundles: [ownBundle = ""],
}: Module): MusterFunction {
  return defineFunction<Parameters>({
    name,
    summary,
    honoursCheck,
    parameters: parametersJson ? JSON.parse(parametersJson) : anyParameters,
    async run(given, { host, bundles, check, diff, facts, onContext }) {
      const [path, returnPath] = [await host.scratch("module.mjs"), await host.scratch("returned.json")];
      await host.write(path, [(await bundles.read(ownBundle)).get("module.mjs") ?? Buffer.alloc(0)], { mode: 0o600 });
      const args = (parametersJson ? given : given.options) as JsonObject;
      const request = JSON.stringify({ entry, args, check, diff, facts: facts.values, returnPath });
      const argv = [onContext ? "node" : process.execPath, "--enable-source-maps", path];
      return { exit: await host.spawn(argv, { stdinBase64: Buffer.from(request).toString("base64"), returnPath }) };
    },
  });
}
