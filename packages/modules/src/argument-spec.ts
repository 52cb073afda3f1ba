import { isPasswordName } from "@muster/protocol";
import { type Token, tokensOf } from "./python-tokens.ts";

/** What one file says about which arguments are secret. */
export interface Marks {
  readonly secret: readonly string[];
  /** Declared with `no_log=False`. */
  readonly plain: readonly string[];
  /** Each list has an argument's name and its aliases. */
  readonly synonyms: readonly (readonly string[])[];
  /** The file marks something whose name only running it would tell. */
  readonly hasUnnamed: boolean;
}

/**
 * Finds the `no_log` marks in Python, without running it. Any dictionary may be part of an `argument_spec`, so this
 * reads them all, and a mark counts unless it is plainly false.
 */
export function marksInPython(python: string): Marks {
  const tokens = new Tokens(tokensOf(python));
  const marks = { secret: [] as string[], plain: [] as string[], synonyms: [] as string[][], hasUnnamed: false };
  const [marked, computedAliases] = [new Set<number>(), new Set<string>()];
  const passwords = new Map<number, string>();

  for (const [i, { kind, text }] of tokens.all.entries()) {
    if (kind === "sign") {
      const name = text === "(" || text === "{" ? tokens.nameOfDictionary(i) : undefined;
      if (name && isPasswordName(name)) passwords.set(i, name);
    } else if (text === "no_log_values") {
      marks.secret.push(...tokens.parametersAddedAt(i));
    } else if (text === "aliases") {
      const { name, valueAt } = tokens.settingAt(i) ?? {};
      const aliases = valueAt === undefined ? undefined : tokens.stringsAt(valueAt);
      if (name && aliases) marks.synonyms.push([name, ...aliases]);
      else if (name) computedAliases.add(name);
    } else if (text === "no_log") {
      const setting = tokens.settingAt(i);
      if (setting === undefined) continue;
      const { name, valueAt, isInCall } = setting;
      marked.add(tokens.all[i]?.within ?? -1);
      const value = tokens.loneWordAt(valueAt);
      if (value === "False") marks.plain.push(name ?? "");
      else if (name) marks.secret.push(name);
      // A subclass of AnsibleModule passes its own `no_log` parameter on, which marks nothing.
      else marks.hasUnnamed ||= !isInCall || value === "True";
    }
  }
  for (const [at, name] of passwords) if (!marked.has(at)) marks.secret.push(name);
  marks.hasUnnamed ||= marks.secret.some((name) => computedAliases.has(name));
  return marks;
}

/** A key of a dictionary being given a value. */
interface Setting {
  /** The key under which the dictionary itself is kept, if the source spells it out. */
  readonly name: string | undefined;
  readonly valueAt: number;
  /** It is a keyword argument of some function other than `dict` or `update`. */
  readonly isInCall?: boolean;
}

class Tokens {
  readonly all: readonly Token[];

  constructor(all: readonly Token[]) {
    this.all = all;
  }

  /** Reads the token as the key in `f(key=...)`, `{"key": ...}`, `x["key"] = ...` or `x.setdefault("key", ...)`. */
  settingAt(i: number): Setting | undefined {
    const { kind, within = -1 } = this.all[i] ?? {};
    if (kind === "word") {
      if (!this.#signs(i + 1, "=") || !this.#signs(within, "(") || this.#word(within - 2) === "def") return undefined;
      const isInCall = !["dict", "update"].includes(this.#word(within - 1) ?? "");
      return { name: this.nameOfDictionary(within), valueAt: i + 2, isInCall };
    }
    if (this.#signs(within, "{") && this.#signs(i + 1, ":"))
      return { name: this.nameOfDictionary(within), valueAt: i + 2 };
    if (this.#signs(i - 1, "[") && this.#signs(i + 1, "]="))
      return { name: this.#subscriptBefore(i - 1), valueAt: i + 3 };
    if (this.#word(i - 2) === "setdefault") return { name: this.#subscriptBefore(i - 3), valueAt: i + 2 };
    return undefined;
  }

  /** The key whose value is the `{...}` or the `f(...)` that opens at this bracket. */
  nameOfDictionary(bracket: number): string | undefined {
    const callee = this.#signs(bracket, "(") ? this.#word(bracket - 1) : "";
    if (callee === undefined) return undefined;
    const start = callee ? bracket - 1 : bracket;
    if (callee === "update") return this.#subscriptBefore(start - 1);
    if (this.#signs(start - 1, "(") && this.#word(start - 2) === "update") return this.#subscriptBefore(start - 3);
    const isWholeKey = ["(", "{", ","].some((sign) => this.#signs(start - 3, sign));
    if (this.#signs(start - 1, ":")) return isWholeKey ? this.#string(start - 2) : undefined;
    if (!this.#signs(start - 1, "=")) return undefined;
    const isKeyword = isWholeKey && this.#signs(this.all[start]?.within ?? -1, "(");
    return isKeyword ? this.#word(start - 2) : this.#subscriptBefore(start - 1);
  }

  /** The strings of a list that holds nothing else. */
  stringsAt(bracket: number): string[] | undefined {
    if (!this.#signs(bracket, "[") && !this.#signs(bracket, "(")) return undefined;
    const items = this.#inside(bracket).filter(({ kind, text }) => kind !== "sign" || text !== ",");
    return items.every(({ kind }) => kind === "string") ? items.map(({ text }) => text) : undefined;
  }

  /** The word here, unless it begins a longer expression such as `False if x else True`. */
  loneWordAt(i: number): string | undefined {
    return ["if", "or"].includes(this.#word(i + 1) ?? "") ? undefined : this.#word(i);
  }

  /** The keys in `no_log_values.add(params["key"])`, by which a module hides an argument that it has not marked. */
  parametersAddedAt(i: number): string[] {
    const inside = this.#signs(i + 1, ".") && this.#signs(i + 3, "(") ? this.#inside(i + 3) : [];
    return inside.filter(({ kind }) => kind === "string").map(({ text }) => text);
  }

  #inside(bracket: number): Token[] {
    let end = bracket + 1;
    while ((this.all[end]?.within ?? -1) >= bracket) end++;
    return this.all.slice(bracket + 1, end);
  }

  /** The key of the `["key"]` that ends just before this token. */
  #subscriptBefore(i: number): string | undefined {
    return this.#signs(i - 3, "[") && this.#signs(i - 1, "]") ? this.#string(i - 2) : undefined;
  }

  /** Whether the tokens from here on are these one-character signs. */
  #signs(start: number, signs: string): boolean {
    for (let i = 0; i < signs.length; i++) if (this.#textOf(start + i, "sign") !== signs[i]) return false;
    return true;
  }

  #word(i: number): string | undefined {
    return this.#textOf(i, "word");
  }

  #string(i: number): string | undefined {
    return this.#textOf(i, "string");
  }

  #textOf(i: number, kind: Token["kind"]): string | undefined {
    const token = i < 0 ? undefined : this.all[i];
    return token?.kind === kind ? token.text : undefined;
  }
}
