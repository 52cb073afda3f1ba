import { type CharacterTest, characterSet, codeAt, type Range } from "../characters.ts";
import { excerpt } from "../parse-error.ts";
import { namedClass } from "./classes.ts";
import { type Cursor, regexError } from "./cursor.ts";
import { type Flags, foldingOf } from "./flags.ts";

const controls = new Map(Object.entries({ a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 }));

/** Reads what follows a backslash, where that is a code point or a class. */
export function readEscape(cursor: Cursor, flags: Flags): number | CharacterTest {
  const start = cursor.at - 1;
  const hex = cursor.take(/x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}/y)?.[0].slice(1);
  const digits = hex ?? cursor.take(/[0-7]{1,3}/y)?.[0];
  if (digits) {
    const code = Number.parseInt(digits, hex ? 16 : 8);
    if (code > (hex ? 0x10ffff : 0o377)) throw regexError("a character code that is out of range", start);
    return code;
  }
  const letter = cursor.next();
  if (letter === "") throw regexError("a backslash with nothing after it", start, "write \\s or \\x20 for a space");
  if (letter === "N") throw regexError("an unsupported \\N{name}", start, "write the character, or \\uXXXX");
  const known = controls.get(letter) ?? namedClass(letter, flags);
  if (known !== undefined) return known;
  if (/[a-zA-Z\d]/.test(letter)) throw regexError(`the bad escape ${excerpt(`\\${letter}`)}`, start);
  return codeAt(letter, 0);
}

/** Reads what follows a `[`, up to and including its `]`. */
export function readSet(cursor: Cursor, flags: Flags): CharacterTest {
  const start = cursor.at - 1;
  const negated = cursor.skip("^");
  const items: (Range | CharacterTest)[] = [];
  const readItem = () => {
    const character = cursor.next();
    if (character === "") throw regexError('an unclosed "["', start);
    return character === "\\" ? readEscape(cursor, flags) : codeAt(character, 0);
  };
  // A `]` that comes first is a member of the set.
  do {
    const itemStart = cursor.at;
    const first = readItem();
    if (cursor.take(/-(?!\])/y)) {
      const last = readItem();
      if (typeof first !== "number" || typeof last !== "number" || last < first) {
        throw regexError(`the bad range ${excerpt(cursor.source.slice(itemStart, cursor.at))}`, itemStart);
      }
      items.push([first, last]);
    } else {
      items.push(typeof first === "number" ? [first, first] : first);
    }
  } while (!cursor.skip("]"));
  return characterSet(items, negated, foldingOf(flags));
}
