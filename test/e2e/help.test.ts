import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startMuster } from "../support/muster.ts";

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
