import { readdirSync, readFileSync } from "node:fs";
import GithubSlugger from "github-slugger";
import MarkdownIt from "markdown-it";

const parser = new MarkdownIt({ html: true });

export const parse = (markdown: string) => parser.parse(markdown, {});

const parseFile = (path: string) => parse(readFileSync(path, "utf8"));

export function pagesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `${folder}/${name}`)
    .sort();
}

/** Where a page's links and images lead, less those that leave the repository. */
export function relativeLinksOf(path: string): string[] {
  return parseFile(path)
    .flatMap(({ children }) => children ?? [])
    .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? [])
    .map((link) => decodeURI(String(link)))
    .filter((link) => !URL.canParse(link));
}

/** The anchors that GitHub gives a page's headings. */
export function anchorsOf(path: string): string[] {
  const slugger = new GithubSlugger();
  return parseFile(path)
    .filter((_, index, tokens) => tokens[index - 1]?.type === "heading_open")
    .map(({ children }) => slugger.slug((children ?? []).map(({ content }) => content).join("")));
}

/** Their examples need a Node that runs on other machines too, which `npm test` must not. */
export const pagesThatPackTheRelease = ["docs/installing.md", "docs/upgrading.md"];
