/** Job ids and tokens. The page shows one, and its reader pastes their own into later commands. */
const pasted = /\b[0-9a-f]{20}\b|\bmuster-(?:join|api)\.[\w.-]*\w/g;

/**
 * What differs from run to run, or from machine to machine. Each is given by what the page shows, and what may come.
 */
const variable: readonly (readonly [shown: RegExp, actual?: RegExp])[] = [
  [/\.\.\./, /.*/],
  [/\d{4}-\d\d-\d\dT[\d:.]+Z/],
  [/(?<=\w in )\d[\d.hms]*s\b/, /\d[\d.hms]*/],
  [/(?<="durationMs":)\d+/],
  [/(?<=127\.0\.0\.1:)[3-6]\d{4}\b/, /\d+/],
  [/Debian 12|Debian|x86_64/, /\S.*?/],
  // The width of a column follows what is in it.
  [/(?<=\S) {2,}/, / +/],
];

const pieces = new RegExp(
  [pasted, ...variable.map(([shown]) => shown)].map(({ source }) => `(${source})`).join("|"),
  "g",
);

/** Compares what a page shows with what a command printed. A line of `...` stands for any lines. */
export class ShownOutput {
  readonly #actualOf = new Map<string, string>();

  /** Replaces each id and token that the page has shown with the one that was really printed there. */
  paste(text: string): string {
    return text.replace(pasted, (shown) => this.#actualOf.get(shown) ?? shown);
  }

  matches(shown: readonly string[], printed: string): boolean {
    const newIds: string[] = [];
    const pattern = inMemberOrder(shown)
      .map((line) => (line.trim() === "..." ? "(?:.*\\n)*?" : `${this.#patternOf(line.trimEnd(), newIds)}\\n`))
      .join("");
    // A page need not show why a result did not succeed.
    const text = shown.join().includes('"reason"') ? printed : printed.replace(/,"reason":"\w+"/g, "");
    const lines = inMemberOrder(text.trim() === "" ? [] : text.replace(/^\n+|\n+$/g, "").split("\n"));
    const match = new RegExp(`^${pattern}$`).exec(lines.map((line) => `${line.trimEnd()}\n`).join(""));
    if (match) for (const [index, id] of newIds.entries()) this.#actualOf.set(id, match[index + 1] ?? "");
    return match !== null;
  }

  #patternOf(line: string, newIds: string[]): string {
    let [pattern, end] = ["", 0];
    for (const match of line.matchAll(pieces)) {
      const rule = variable[match.slice(2).findIndex((group) => group !== undefined)];
      pattern += literal(line.slice(end, match.index));
      pattern += rule ? `(?:${(rule[1] ?? rule[0]).source})` : this.#patternOfId(match[0], newIds);
      end = match.index + match[0].length;
    }
    return pattern + literal(line.slice(end));
  }

  #patternOfId(shown: string, newIds: string[]): string {
    const known = this.#actualOf.get(shown);
    if (known) return literal(known);
    if (newIds.includes(shown)) return `(?:\\${newIds.indexOf(shown) + 1})`;
    newIds.push(shown);
    return shown.includes(".") ? `(${shown.split(".")[0]}\\.\\S+)` : "([0-9a-f]{20})";
  }
}

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The start of what one member, or one fold of members, said: in a block, under `--follow`, or as JSON. */
const heading = /^(?<ids>[a-z]+-\d+|[a-z]+-[\w[\], -]+ \(\d+\))(?=: | [|!] )|^\{"job":"\w+","agent":"(?<agent>[^"]+)"/;

/**
 * Results come in any order, and whether a terminal folds two of them depends on when they come. So this gives each
 * member a block of its own, as a pipe does, and sorts the blocks that stand together.
 */
function inMemberOrder(lines: readonly string[]): string[] {
  const ordered: string[] = [];
  let blocks: { readonly id: string; readonly lines: string[] }[] = [];
  let open: typeof blocks = [];
  const flush = (): void => {
    ordered.push(...blocks.sort((a, b) => a.id.localeCompare(b.id)).flatMap((block) => block.lines));
    [blocks, open] = [[], []];
  };
  for (const line of lines) {
    const { ids, agent } = heading.exec(line)?.groups ?? {};
    if (ids || agent) {
      open = ids
        ? unfold(ids).map((id) => ({ id, lines: [id + line.slice(ids.length)] }))
        : [{ id: agent ?? "", lines: [line] }];
      blocks.push(...open);
    } else if (open.length > 0 && /^[ !] /.test(line)) {
      for (const block of open) block.lines.push(line);
    } else {
      flush();
      ordered.push(line);
    }
  }
  flush();
  return ordered;
}

/** `db-1, dev-[1-2,4] (4)` is `db-1`, `dev-1`, `dev-2` and `dev-4`. */
function unfold(folded: string): string[] {
  const [, names, count] = /^(.+) \((\d+)\)$/.exec(folded) ?? [];
  if (names === undefined) return [folded];
  const ids = names.split(", ").flatMap((name) => {
    const [, prefix, ranges] = /^(.+)\[(.+)\]$/.exec(name) ?? [];
    return ranges?.split(",").flatMap((range) => numbersIn(range).map((number) => `${prefix}${number}`)) ?? name;
  });
  if (ids.length !== Number(count)) throw new Error(`${folded} counts its members wrongly`);
  return ids;
}

function numbersIn(range: string): number[] {
  const [first = 0, last = first] = range.split("-").map(Number);
  return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
}
