import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { encodeBundle } from "@muster/protocol";
import { sha256Of } from "@muster/transfer";
import { expect, test } from "vitest";
import { Gateway, never } from "../../../../test/support/contexts.ts";
import { uses } from "../../../../test/support/programs.ts";
import { runCommand } from "./run-command.ts";

await uses("python3");

const probe = `
import gc, json, os, sys
from ansible.module_utils import basic
print(json.dumps({
    "importedBy": basic.PID,
    "parent": os.getppid(),
    "sawEarlierModule": hasattr(basic, "touched"),
    "hadWave": "wave" in sys.modules,
    "isFrozen": gc.get_freeze_count() > 0,
    "colour": os.environ.get("COLOUR"),
}))
basic.touched = True
import wave
`;

/** Returns a function that runs the probe as a module, against a stand-in for Ansible's module_utils. */
async function setUp() {
  const { dir: bundleDir, pool } = new Gateway();
  const sources = {
    "ansible/modules/probe.py": probe,
    "ansible/module_utils/basic.py": "import os; PID = os.getpid()",
  };
  const bundles = Object.entries(sources).map(([path, source]) => {
    const bundle = encodeBundle(new Map([[path, Buffer.from(source)]]));
    writeFileSync(join(bundleDir, sha256Of(bundle)), bundle);
    return sha256Of(bundle);
  });
  const entry = "ansible.modules.probe";
  const module = { name: "probe", style: "new", entry, bundles, bundleDir, payload: { params: "{}" } };
  const { context } = await pool.lease([{ method: "self", name: "here" }], never);
  return async (env = {}) => {
    const dir = mkdtempSync(join(bundleDir, "run-"));
    const command = { argv: [], cwd: "/", env, marker: dir, module };
    expect(await runCommand(context.connection, command, { dir, signal: never, onOutput() {} })).toMatchObject({
      code: 0,
    });
    return JSON.parse(readFileSync(join(dir, "stdout"), "utf8"));
  };
}

test("one parent imports module_utils for many modules, which share no state", async () => {
  const run = await setUp();
  const { parent } = await run({ COLOUR: "red" });
  expect(await run()).toMatchObject({ parent, importedBy: parent, sawEarlierModule: false, colour: null });
});

test("a variable that Python reads as it starts gets another parent", async () => {
  const run = await setUp();
  const { parent } = await run();
  expect((await run({ PYTHONUNBUFFERED: "x" })).parent).not.toBe(parent);
  expect((await run()).parent).toBe(parent);
});

test("the parent imports the standard modules that an earlier child needed, and freezes its heap", async () => {
  const run = await setUp();
  expect(await run()).toMatchObject({ hadWave: false, isFrozen: true });
  expect(await run()).toMatchObject({ hadWave: true, isFrozen: true });
});
