import { type Marks, marksInPython } from "./argument-spec.ts";
import { pathOf } from "./folders.ts";

/** A file of module_utils, by the path that it has in a bundle. */
export type FindUtil = (path: string) => Buffer | undefined;

/** These implement `no_log`. They are full of the word, and declare no argument with it. */
const validators = /^ansible\/module_utils\/(basic|common\/(arg_spec|parameters))\.py$/;

interface Scanned {
  readonly marks: Marks;
  readonly imports: readonly string[];
}

/** Finds the marks of a new-style module, and of every util that it may import. Each util is read once. */
export class ImportedMarks {
  readonly #scanned = new WeakMap<Buffer, Scanned>();

  of(path: string, source: Buffer, findUtil: FindUtil): Marks[] {
    const marks: Marks[] = [];
    // A Set's loop also visits what is added on the way.
    const reached = new Set([path]);
    for (const each of reached) {
      const file = each === path ? source : findUtil(each);
      if (file === undefined || validators.test(each)) continue;
      const scanned = this.#scanned.get(file) ?? scan(each, file.toString("latin1"));
      this.#scanned.set(file, scanned);
      marks.push(scanned.marks);
      for (const imported of scanned.imports) reached.add(imported);
    }
    return marks;
  }
}

function scan(path: string, python: string): Scanned {
  const folders = path.split("/").slice(0, -1);
  const code = python.replace(/\\\r?\n/g, " ");
  // A name in a string counts too, since it may be imported by a call.
  const names = [...(code.match(/\bansible(?:_collections\.\w+\.\w+\.plugins)?\.module_utils\.[\w.]+/g) ?? [])];
  for (const [, dots = "", from = "", list = ""] of code.matchAll(/\bfrom +(\.*)([\w.]*) +import\b *(\([^)]*\)|.*)/g)) {
    const base = [...(dots ? folders.slice(0, folders.length + 1 - dots.length) : []), from].filter(Boolean).join(".");
    if (base.includes("module_utils")) names.push(base, ...(list.match(/\w+/g) ?? []).map((name) => `${base}.${name}`));
  }
  return { marks: marksInPython(python), imports: [...new Set(names.flatMap(filesThatMayRunFor))] };
}

/** Importing `a.b.c` also runs the packages `a` and `a.b`. */
function filesThatMayRunFor(dottedName: string): string[] {
  const parts = pathOf(dottedName).split("/");
  const stems = parts.map((_, i) => parts.slice(0, i + 1).join("/")).filter((stem) => stem.includes("module_utils"));
  return stems.flatMap((stem) => [`${stem}.py`, `${stem}/__init__.py`]);
}
