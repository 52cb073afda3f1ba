import { codeAt, unitsOf } from "../characters.ts";
import { ParseError } from "../parse-error.ts";

/** A regular expression, and how far it has been read. */
export class Cursor {
  readonly source: string;
  at = 0;

  constructor(source: string) {
    this.source = source;
  }

  /** The next character, or "" at the end. */
  peek(): string {
    return this.source.slice(this.at, this.at + unitsOf(codeAt(this.source, this.at)));
  }

  next(): string {
    const character = this.peek();
    this.at += character.length;
    return character;
  }

  /** Moves past `text` if it comes next. */
  skip(text: string): boolean {
    if (!this.source.startsWith(text, this.at)) return false;
    this.at += text.length;
    return true;
  }

  /** Moves past what a sticky expression matches here. */
  take(sticky: RegExp): RegExpExecArray | null {
    sticky.lastIndex = this.at;
    const found = sticky.exec(this.source);
    if (found) this.at = sticky.lastIndex;
    return found;
  }
}

export function regexError(what: string, index: number, hint?: string): ParseError {
  return new ParseError(`a regular expression has ${what}`, index, hint);
}
