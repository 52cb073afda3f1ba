import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cleanEnv, runToEnd } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { TestMesh } from "../support/test-mesh.ts";

await uses("grpc_python_plugin", "protoc", "python-grpc");

let mesh: TestMesh;

beforeAll(async () => {
  mesh = await TestMesh.start({ agents: ["a", "b"] });
  const protoc = await runToEnd(await program("protoc"), [
    "-Iproto",
    `--python_out=${mesh.root}`,
    `--grpc_out=${mesh.root}`,
    `--plugin=protoc-gen-grpc=${await program("grpc_python_plugin")}`,
    ...readdirSync("proto/muster/v1").map((name) => join("proto/muster/v1", name)),
  ]);
  expect(protoc).toMatchObject({ code: 0, stderr: "" });
});

afterAll(() => mesh?.stop());

async function python(...args: string[]) {
  // The launcher of a fetched Python may set PYTHONPATH, so the stubs are found through the current folder instead.
  const script = `import runpy; runpy.run_path(${JSON.stringify(join(process.cwd(), "examples/python/run.py"))}, run_name="__main__")`;
  const env = cleanEnv({ MUSTER_DIR: mesh.dir, PYTHONUTF8: "1", no_grpc_proxy: "127.0.0.1" });
  return runToEnd(await program("python-grpc"), ["-c", script, ...args], { cwd: mesh.root, env });
}

test("prints every member's output and result", async () => {
  const { code, stdout } = await python("*", "cmd.run", 'echo "I am $MUSTER_MEMBER_ID"');
  expect(stdout.trimEnd().split("\n").sort()).toEqual([
    "a | I am a",
    "a: succeeded, exit code 0",
    "b | I am b",
    "b: succeeded, exit code 0",
  ]);
  expect(code).toBe(0);
});

test("prints a function's value", async () => {
  expect(await python("a", "test.ping")).toMatchObject({ code: 0, stdout: "a: succeeded, true\n" });
});

test("keeps the streams apart, and shows bytes and escapes as text", async () => {
  const { stdout, stderr } = await python("a", "cmd.run", String.raw`printf 'é\377\033[2J'; echo oops >&2`);
  expect(stdout).toBe("a | é\\xff\\x1b[2J\na: succeeded, exit code 0\n");
  expect(stderr).toBe("a | oops\n");
});

test("exits with 1 when one run fails", async () => {
  const { code, stdout } = await python("*", "cmd.run", '[ "$MUSTER_MEMBER_ID" = a ] || exit 7');
  expect(stdout.trimEnd().split("\n").sort()).toEqual(["a: succeeded, exit code 0", "b: failed, exit code 7"]);
  expect(code).toBe(1);
});

test("exits with 2 when nothing matches", async () => {
  expect(await python("nobody", "test.ping")).toMatchObject({ code: 2, stderr: expect.stringMatching(/^NOT_FOUND: /) });
});

test("exits with 3 when there are no credentials", async () => {
  const { code, stderr } = await python("--dir", mesh.root, "*", "test.ping");
  expect(stderr).toContain(`cannot read ${join(mesh.root, "client.json")}`);
  expect(code).toBe(3);
});
