import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, existsSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { connect, type JsonObject, type RunOptions } from "@muster/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, only, sharedMesh } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { uses } from "../support/programs.ts";

await uses("python3");

const mesh = sharedMesh({ agents: ["a", "b"] });

function add(name: string, content: string | Buffer, ...args: string[]) {
  writeFileSync(join(mesh().root, name), content);
  return mesh().muster("module", "add", join(mesh().root, name), ...args);
}

const call = (name: string, kwargs: JsonObject = {}, options: RunOptions = {}) =>
  only(mesh().client.run("a", name, { kwargs, ...options }));

test("calls of a module share a grant only if they have the same token and the same members", async () => {
  await add("granted.sh", "#!/bin/sh\necho {}\n");
  const token = await mesh().client.tokens.createApi({ name: "other", role: "operator" });
  const other = await connect({ dir: mesh().dir, token });
  onTestFinished(() => other.close());
  const jobs = dial(mesh(), asAdmin(mesh())).stub("JobResultService");

  const grants = [];
  for (const [client, member] of [
    [mesh().client, "a"],
    [mesh().client, "a"],
    [mesh().client, "b"],
    [other, "a"],
  ]) {
    grants.push((await jobs.GetJob({ jobId: await client.run(member, "granted").id })).job.grantId);
  }
  expect(grants.map((grant) => grants.indexOf(grant))).toEqual([0, 0, 2, 3]);
});

describe("an Ansible-style module", () => {
  const word = `it's "$(id)" \\ \`x\` é`;

  test.each([
    ["want_json.sh", '#!/bin/sh\n# WANT_JSON\ncat "$1"\n'],
    [
      "want_node.js",
      '#!/usr/bin/env node\n// WANT_JSON\nconsole.log(require("fs").readFileSync(process.argv[2], "utf8"))',
    ],
    ["json_args.py", "#!/opt/elsewhere/python\nprint(r'<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>')\n"],
    ["old.sh", `#!/opt/elsewhere/sh\n. "$1"\nexec node -p 'JSON.stringify({ word: process.argv[1] })' "$word"\n`],
    ["env.sh", '#!/usr/bin/env -S A=b sh\n# WANT_JSON\n[ "$A" = b ] && cat "$1"\n'],
    ["windows.sh", '\ufeff\r\n#!/bin/sh\r\n# WANT_JSON\r\n\r\ncat "$1"\r\n'],
  ])("%s gets its arguments as they are", async (file, source) => {
    expect(await add(file, source)).toMatchObject({ code: 0 });
    expect(await call(file.replace(/\..*/, ""), { word })).toMatchObject({ status: "succeeded", value: { word } });
  });

  test("a binary gets a file of JSON", async () => {
    const cat = execFileSync("sh", ["-c", 'cat "$(command -v cat)"'], { maxBuffer: 2 ** 26 });
    await add("cat", cat, "--name", "mirror");
    expect((await call("mirror", { word, list: [1] })).value).toEqual({ word, list: [1] });
  });

  test.each([
    ["after many lines of JSON", `yes '{"step": 1}' | head -300; echo '{"rc": 1}'; echo '{"bye": 1}'`, { rc: 1 }],
    ["not a part of a broken one", `printf '{"items": [\\n{"changed": true},\\n]}'`, undefined],
  ])("the result is found %s", async (_, script, value) => {
    await add("noisy.sh", `#!/bin/sh\n${script}\n`);
    const result = await call("noisy");
    expect([result.status, result.value]).toEqual(["failed", value]);
  });

  test("a new context removes the folder that a killed one left, and not one that is in use", async () => {
    const marker = new Marker(mesh());
    await add("holder.sh", `#!/bin/sh\n${marker.add("$1")}; ${new Marker(mesh()).wait}\n`);
    await add("idle.sh", "#!/bin/sh\necho {}\n");
    const holding = mesh().client.run("a", "holder");
    const held = dirname((await marker.untilLines())[0] ?? "");
    const abandoned = join(dirname(held), `muster-${randomBytes(12).toString("hex")}`);
    cpSync(held, abandoned, { recursive: true });
    for (const folder of [held, abandoned]) utimesSync(folder, 0, 0);
    await mesh().startAgent("c");
    await only(mesh().client.run("c", "idle"));
    expect([held, abandoned].map(existsSync)).toEqual([true, false]);
    await holding.cancel();
  });

  test("an integer that JSON's readers would round comes as text", async () => {
    await add("count.sh", `#!/bin/sh\necho '{"n": [9007199254740991, 9007199254740993, -18446744073709551615]}'\n`);
    await add("big.js", "export default () => [7n, 2n ** 64n];");
    expect((await call("count")).value).toEqual({ n: [9007199254740991, "9007199254740993", "-18446744073709551615"] });
    expect((await call("big")).value).toEqual([7, "18446744073709551616"]);
  });

  test("output that is not JSON fails with that output", async () => {
    await add("mumble.sh", "#!/bin/sh\necho mumble; echo why >&2\n");
    expect(await call("mumble")).toMatchObject({
      status: "failed",
      stdout: "mumble\n",
      error: "the module printed no JSON: why (if it is a plain script, add it with --style script)",
    });
  });
});

describe("a file of functions", () => {
  const source = `
    import { hostname } from "node:os";
    import { twice } from "./twice.ts";
    export const sum = {
      summary: "Adds.",
      parameters: { a: { type: "number", required: true, help: "The first." }, b: "number" },
      honoursCheck: true,
      run: ({ a, b = 1 }: { a: number; b?: number }, { check }) => ({ sum: twice(a) + b, check, changed: true }),
    };
    export default async (args: object) => { console.log("hello"); setInterval(hostname, 1000); return args; };
    export function throws(): never { throw new Error("no luck"); }
    export function exits() { process.exit(7); }
    export function spins() { for (;;); }
    export const hangs = () => new Promise(() => {});
    export class Trouble extends Error {}
    export const answer = __dirname.length;`;

  test("each export is a function with the parameters that it declares", async () => {
    writeFileSync(join(mesh().root, "twice.ts"), "export const twice = (n: number) => 2 * n;");
    const added = await add("kit.ts", Buffer.from(`\ufeff${source.replaceAll("\n", "\r\n")}`, "utf16le"));
    expect(added.stdout.split("\n").sort()).toEqual([
      "",
      "kit",
      "kit.exits",
      "kit.hangs",
      "kit.spins",
      "kit.sum",
      "kit.throws",
    ]);
    expect((await call("kit.sum", {}, { args: ["20", "2"], check: true })).value).toEqual({
      sum: 42,
      check: true,
      changed: true,
    });
    expect((await call("kit.sum", { a: "x" })).error).toBe("a is wrong: it must be a number; usage: kit.sum A [B]");
    expect(await call("kit", { mode: "0755" })).toMatchObject({ stdout: "hello\n", value: { mode: "0755" } });
    expect((await call("sys.doc", { name: "kit.sum" })).value).toContain("a  The first.");
  });

  test("one that throws, exits or spins takes down only its own run", async () => {
    const spinning = call("kit.spins", {}, { timeoutMs: 3000 });
    const thrown = await call("kit.throws");
    expect(thrown).toMatchObject({ status: "failed", error: "no luck", stderr: expect.stringContaining("kit.ts:11") });
    expect(await call("kit.exits")).toMatchObject({ status: "failed", exitCode: 7 });
    expect((await call("kit.hangs")).error).toContain("can never happen");
    expect((await call("test.ping")).value).toBe(true);
    expect((await spinning).status).toBe("timed_out");
  });

  test("the next job has the new version everywhere, and a run in progress keeps its own", async () => {
    const marker = new Marker(mesh());
    const version = (n: number) => `const fs = require("fs");
      exports.get = async ({ marker }) => {
        if (marker) fs.appendFileSync(marker, "x\\n");
        while (marker && fs.existsSync(marker)) await new Promise((done) => setTimeout(done, 20));
        return ${n};
      };`;
    await add("version.js", version(1));
    const old = call("version.get", { marker: marker.path });
    await marker.untilLines();
    await add("version.js", version(2));
    expect((await mesh().client.run("L@a,b", "version.get").results()).map(({ value }) => value)).toEqual([2, 2]);
    rmSync(marker.path);
    expect((await old).value).toBe(1);
  });

  test("it is listed, and removed by its name", async () => {
    await add("brief.MJS", "export const f = () => 1;");
    const list = async () => jsonLines((await mesh().muster("module", "list", "brief", "--json")).stdout);
    expect(await list()).toMatchObject([{ name: "brief.f", style: "javascript" }]);
    expect((await mesh().muster("module", "remove", "brief")).code).toBe(0);
    expect(await list()).toEqual([]);
    expect((await call("brief.f")).error).toContain("there is no function brief.f");
  });
});

test.each([
  ["empty.sh", "\n", "is empty"],
  ["bare.sh", "echo {}", "begin it with a line such as #!/bin/sh"],
  ["cmd.js", "export const run = () => 1;", "the name cmd is muster's own"],
  ["two.dots.js", "export const f = () => 1;", "--name"],
  ["syntax.ts", "\nexport function (", "syntax.ts, line 2"],
  ["none.js", "export const n = 1;", "exports no function"],
  ["loud.js", 'throw new Error("at load"); export const f = () => 1;', "at load"],
  ["typed.js", 'export const f = { parameters: { a: "string" }, run() {} };', "needs one of the types"],
])("%s is refused with the cause", async (name, content, cause) => {
  expect(await add(name, content)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
