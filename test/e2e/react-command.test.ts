import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { jsonLines, startMuster } from "../support/muster.ts";
import { cleanEnv, until } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["a"] });

async function react(file: string, env = {}) {
  const reactor = startMuster(["--dir", mesh().dir, "react", file], { env: cleanEnv(env) });
  onTestFinished(async () => void (await reactor.stop()));
  await reactor.prints(/"msg":"active"/);
  return reactor;
}

function write(name: string, content: string | Buffer): string {
  writeFileSync(join(mesh().root, name), content);
  return join(mesh().root, name);
}

test("the examples provision a machine that joins, and drain it before it goes", async () => {
  const root = join(mesh().root, "site");
  const [provision, drain] = ["provision", "drain"].map((name) => `examples/reactor/${name}.ts`);
  await Promise.all([provision, drain].map((file) => react(file, { SITE_ROOT: root })));
  await mesh().startAgent("web-1", "--join", await mesh().client.tokens.createJoin({ labels: { role: "web" } }));
  await until("the page", () => readFileSync(join(root, "public/index.html"), "utf8") === "served by web-1\n");
  expect((await mesh().muster("react", provision, "--explain", "a")).stdout).toMatch(
    /provision +create +would not fire: labels.role is absent, and must be "web"/,
  );

  writeFileSync(join(root, "busy"), "");
  expect((await mesh().muster("remove", "web-1")).stdout).toMatch(
    /^removing 1 member: web-1, once these reactors are done: drain/,
  );
  expect((await mesh().muster("agents", "web-1")).stdout).toContain("online, being removed");
  await until("the drain to begin", () => existsSync(join(root, "draining")));
  rmSync(join(root, "busy"));
  expect((await mesh().agents.get("web-1")?.finished)?.stderr).toContain("has been removed");
  const history = jsonLines((await mesh().muster("react", drain, "--history", "web-1", "--json")).stdout);
  expect([history[0].message, history.at(-1).outcome]).toEqual(["it has not drained yet", "succeeded"]);
});

test("the example tells of a failed deploy, and of no other job", async () => {
  const told: string[] = [];
  const server = createServer(async (request, response) => {
    told.push(JSON.parse(Buffer.concat(await request.toArray()).toString()).text);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  await react("examples/reactor/failed-deploys.ts", {
    WEBHOOK: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
  });
  const run = (script: string, kind: string) => mesh().client.run("a", "cmd.run", { args: [script], labels: { kind } });
  await Promise.all([run("true", "deploy").results(), run("false", "backup").results()]);
  const id = await run("false", "deploy").id;
  await until("the webhook", () => told.length > 0);
  expect(told).toEqual([`The deploy ${id} by admin failed on a`]);
});

test("a replay after kill -9 runs no job twice, and a restart of the mesh loses no change", async () => {
  const [ran, gate, done] = [new Marker(mesh()), new Marker(mesh()), new Marker(mesh())];
  mkdirSync(join(mesh().root, "lib"));
  write("lib/scripts.ts", `export const script: string = ${JSON.stringify(`${ran.add()}; ${gate.wait}`)};`);
  const source = `
    import { appendFileSync } from "node:fs";
    import { on } from "muster-mesh/reactor";
    import { script } from "./lib/scripts";

    on.field("agent", "labels.go", async function go({ body, mesh, new: now }) {
      const [{ status }] = await mesh.run(body.id, "cmd.run", { args: [script], env: { NOW: String(Date.now()) } }).results();
      appendFileSync(${JSON.stringify(done.path)}, now + " " + status + "\\n");
    });`;
  const file = write("saved on windows.js", Buffer.from(`\ufeff${source.replaceAll("\n", "\r\n")}`, "utf16le"));
  const first = await react(file);
  await mesh().client.label("a", { go: "1" });
  await ran.untilLines();
  await first.stop("SIGKILL");
  await react(file);
  gate.open();
  expect([await done.untilLines(), ran.lines]).toEqual([["1 succeeded"], ["a"]]);

  await mesh().services.get("all")?.stop("SIGKILL");
  await mesh().startService("all");
  await until("the mesh", () => mesh().client.label("a", { go: "2" }));
  expect([await done.untilLines(2), ran.lines]).toEqual([
    ["1 succeeded", "2 succeeded"],
    ["a", "a"],
  ]);
});

test("a reactor may be made of TypeScript, modules, CommonJS and JSON, whatever package.json says", async () => {
  mkdirSync(join(mesh().root, "mixed/parts"), { recursive: true });
  const register = (id: string) => `on.create("agent", { id: ${id} }, () => {});`;
  write("mixed/package.json", '{ "type": "commonjs" }');
  write("mixed/id.json", '{ "id": "module" }');
  write("mixed/old.js", `const { on } = require("muster-mesh/reactor"); ${register('"common"')}`);
  write(
    "mixed/parts/index.js",
    `import { on } from "muster-mesh/reactor"; import it from "../id.json"; ${register("it.id")}`,
  );
  const file = write("mixed/main.ts", 'import "./parts"; import "./old";');
  const { stdout } = await mesh().muster("react", file, "--explain", "a", "--json");
  expect(jsonLines(stdout).map(({ handler }) => handler)).toEqual(["module", "common"]);
});

test.each([
  [
    'import { on } from "muster-mesh/reactor";\n\non.create("agent", () => {});',
    "line 3: a create handler of agent has no name",
  ],
  ["\nconst x: = 1;", "line 2: Unexpected"],
])("a file that cannot be loaded is refused with the line and the cause: %#", async (source, message) => {
  expect(await mesh().muster("react", write("bad.ts", source))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});
