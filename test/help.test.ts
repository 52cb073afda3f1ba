import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { musterPath, scratchDir, startMuster } from "./support/muster.ts";
import { runToEnd } from "./support/process.ts";

test("every command's help has an example", async () => {
  const seen: string[] = [];
  async function visit(path: string[]): Promise<void> {
    const { code, stdout } = await startMuster([...path, "--help"]).finished;
    expect(code).toBe(0);
    expect(stdout, path.join(" ")).toMatch(new RegExp(`^Examples?:\\n  muster ${path.join(" ")}`, "m"));
    seen.push(path.join(" "));
    const lists = stdout
      .split("\n\n")
      .filter((section) => !/^(Usage|Arguments|(Global )?Options|Examples?):/.test(section));
    for (const [, name = ""] of lists.join("\n").matchAll(/^ {2}(?!help)([a-z]+) /gm)) await visit([...path, name]);
  }
  await visit([]);
  expect(seen).toEqual(expect.arrayContaining(["dev", "sh", "job retry", "token create join", "group remove"]));
});

test("reports the package's version", async () => {
  expect((await startMuster(["--version"]).finished).stdout.trim()).toBe(
    JSON.parse(readFileSync("package.json", "utf8")).version,
  );
});

test("the bytecode of `run` suits the Node that built it, and any other Node does without", async () => {
  const dist = dirname(musterPath);
  const check = `const [source, cachedData] = ["js", "bytecode"].map((end) => fs.readFileSync("run-only." + end));
    new vm.Script(String(source), { cachedData }).cachedDataRejected`;
  expect((await runToEnd(process.execPath, ["-p", check], { cwd: dist })).stdout).toBe("false\n");

  const copy = scratchDir();
  onTestFinished(() => rmSync(copy, { recursive: true }));
  cpSync(dist, copy, { recursive: true, filter: (path) => !/\/(types|ansible)$/.test(path) });
  writeFileSync(join(copy, "package.json"), '{ "type": "module" }');
  writeFileSync(join(copy, "run-only.bytecode"), new Script("0").createCachedData());
  const { code, stdout } = await runToEnd(process.execPath, [join(copy, "muster.js"), "sh", "--help"]);
  expect([code, stdout]).toEqual([0, (await startMuster(["help", "sh"]).finished).stdout]);
});
