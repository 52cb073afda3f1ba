import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { terminalEnv } from "./fresh-checkout.ts";
import { postJson } from "./http.ts";
import { jsonLines } from "./muster.ts";
import { Process, runToEnd, until } from "./process.ts";

const files = {
  "twice.ts": "export default ({ n }: { n: number }) => [2 * n, process.version];",
  "greeting.ts": 'export const greeting: string = "hello";',
  "fleet.ts": `import { on } from "muster-mesh/reactor";
    import { greeting } from "./greeting";
    on.create("agent", { id: "greet" }, ({ body }) => void console.log(greeting, body.id));`,
  "older.cjs": `const { on } = require("muster-mesh/reactor");
    on.create("agent", { id: "greet" }, ({ body }) => void console.log("hello", body.id));`,
  "library.mjs": `import { connect } from "muster-mesh";
    const mesh = await connect();
    console.log(JSON.stringify((await mesh.run("*", "test.ping").results())[0].value));
    await mesh.close();`,
};

/** Uses each part of the package that `project` has installed, under one Node, which must have no warning for it. */
export async function smokeTest(node: string, project: string): Promise<void> {
  const cwd = mkdtempSync(join(project, "smoke-"));
  const usual = terminalEnv({ MUSTER_DIR: join(cwd, "mesh") });
  const options = { cwd, env: { ...usual, PATH: [dirname(node), usual.PATH].join(delimiter) } };
  const muster = join(project, "node_modules/.bin/muster");
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);

  function start(...args: string[]): Process {
    const started = new Process(muster, args, options);
    onTestFinished(async () => void (await started.stop()));
    return started;
  }
  async function outputOf(program: string, ...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await runToEnd(program, args, options);
    expect({ code, warned: /Warning/.test(stderr) }, stdout + stderr).toEqual({ code: 0, warned: false });
    return stdout;
  }
  const resultOf = async (...args: string[]) => jsonLines(await outputOf(muster, ...args, "--json"))[0];

  const dev = start("dev", "--port", "0", "--agents", "1");
  await dev.prints(/^ready/m);
  expect(await resultOf("sh", "*", "echo $((6 * 7)) >/dev/stderr")).toMatchObject({ stderr: "42\n" });
  expect(await outputOf(node, "library.mjs")).toBe("true\n");
  await outputOf(muster, "status");
  const [url, link] = (await outputOf(muster, "console", "--print")).trim().split("/#link=");
  expect(await (await fetch(url)).text()).toContain("<title>muster</title>");
  expect(await postJson(url, "SignIn", { link })).toMatchObject({ status: 200 });
  await outputOf(muster, "push", "*", "greeting.ts", join(cwd, "copy"));
  expect(readFileSync(join(cwd, "copy"), "utf8")).toBe(files["greeting.ts"]);

  await outputOf(muster, "module", "add", "twice.ts");
  const version = (await outputOf(node, "--version")).trim();
  const { value, stderr } = await resultOf("run", "*", "twice", "n:=21");
  expect({ value, stderr }).toEqual({ value: [42, version], stderr: undefined });

  for (const file of ["fleet.ts", "older.cjs"]) {
    const reactor = start("react", file);
    await until(`${file} to react`, () => reactor.stdout.includes("hello dev-1") || !reactor.running);
    expect(reactor.stdout + reactor.stderr).toContain("hello dev-1");
    expect((await reactor.stop()).stderr).not.toContain("Warning");
  }
  const logs = readdirSync(cwd, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".log"));
  expect(logs.join()).toContain("dev-1");
  const logged = logs.map((name) => readFileSync(join(cwd, name), "utf8"));
  expect([dev.stdout, dev.stderr, ...logged].join("")).not.toContain("Warning");
}
