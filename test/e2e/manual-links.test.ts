import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { copyCheckout, terminalEnv } from "../support/fresh-checkout.ts";
import { anchorsOf, pagesUnder, relativeLinksOf } from "../support/manual/markdown.ts";
import { scratchDir } from "../support/muster.ts";
import { uses } from "../support/programs.ts";

await uses("git");

const pages = ["README.md", "CONTRIBUTING.md", ...pagesUnder("docs"), ...pagesUnder("examples")];

const links = pages.flatMap((page) =>
  relativeLinksOf(page).map((link) => {
    const [path, anchor] = link.split("#");
    return { page, link, anchor, file: path ? join(dirname(page), path) : page };
  }),
);

function packedFiles(): string[] {
  const copy = scratchDir();
  onTestFinished(() => rmSync(copy, { recursive: true, force: true }));
  copyCheckout(copy);
  // Some releases of npm run `prepare`, which builds, even under --ignore-scripts.
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  const listing = execFileSync("npm", ["pack", "--dry-run", "--json"], { cwd: copy, env: terminalEnv() });
  return JSON.parse(String(listing))[0].files.map(({ path }: { path: string }) => path);
}

test("every relative link leads to a file that exists", () => {
  expect(links.length).toBeGreaterThan(pages.length);
  expect(links.filter(({ file }) => !existsSync(file))).toEqual([]);
});

test("every anchor names a heading", () => {
  expect(links.filter(({ file, anchor }) => anchor && existsSync(file) && !anchorsOf(file).includes(anchor))).toEqual(
    [],
  );
});

test("the index links to every page of the manual", () => {
  const listed = links.filter(({ page }) => page === "docs/README.md").map(({ file }) => file);
  expect(pagesUnder("docs").filter((page) => page !== "docs/README.md" && !listed.includes(page))).toEqual([]);
});

test("the package has the manual, and all that the manual links to", () => {
  const packed = packedFiles();
  const wanted = new Set([...pages, ...links.filter(({ page }) => page !== "CONTRIBUTING.md").map(({ file }) => file)]);
  expect([...wanted].filter((path) => !packed.some((file) => file === path || file.startsWith(`${path}/`)))).toEqual(
    [],
  );
});
