import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { jsonLines } from "../support/muster.ts";
import { TestMesh } from "../support/test-mesh.ts";

test("runs a command on three agents through four service processes", async () => {
  const mesh = await TestMesh.start({ agents: ["a", "b", "c"], split: true });
  onTestFinished(() => mesh.stop());
  const sum = createHash("sha256").update(readFileSync("/bin/sh")).digest("hex");

  const { code, stdout } = await mesh.muster("exec", "*", "--json", "--", "sha256sum", "/bin/sh");

  expect(code).toBe(0);
  expect(
    jsonLines(stdout)
      .map(({ agent, stdout }) => `${agent} ${stdout}`)
      .sort(),
  ).toEqual(["a", "b", "c"].map((id) => `${id} ${sum}  /bin/sh\n`));
  expect(new Set([...mesh.services.values()].map(({ pid }) => pid)).size).toBe(4);
});
