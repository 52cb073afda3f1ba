import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { everydayNames } from "../../packages/cli/src/everyday-names.ts";
import { startMuster } from "../support/muster.ts";
import { runToEnd } from "../support/process.ts";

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
}, 300_000);

test("reports the package's version", async () => {
  expect((await startMuster(["--version"]).finished).stdout.trim()).toBe(
    JSON.parse(readFileSync("package.json", "utf8")).version,
  );
});

test("the everyday commands are the same in their own script as among all the others", async () => {
  const helpOf = async (entry: string, ...words: string[]) =>
    (await runToEnd(process.execPath, [`dist/${entry}`, ...words, "--help"])).stdout;
  const script = readdirSync("dist").find((name) => /^everyday-commands-\w+\.cjs$/.test(name)) ?? "";
  const names = [...(await helpOf(script)).matchAll(/^ {2}(?!help|muster)([a-z]+) /gm)].map(([, name]) => name);
  expect(names).toEqual(everydayNames);
  expect(await helpOf("muster.js", "sh")).toBe(await helpOf("every-command.js", "sh"));
});
