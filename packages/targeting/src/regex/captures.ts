import { excerpt } from "../parse-error.ts";
import { regexError } from "./cursor.ts";
import { type Flags, foldingOf } from "./flags.ts";
import { type Tree, type Width, widthOf } from "./tree.ts";

/** The capturing groups that have been read so far. Each `index` is the position to report in an error. */
export class Captures {
  count = 0;
  private readonly names = new Map<string, number>();
  private readonly closedWidths = new Map<number, Width>();

  /** Numbers a group, then reads it: groups are counted by their opening parentheses. */
  define(name: string | undefined, index: number, readBody: () => Tree): Tree {
    const group = ++this.count;
    if (name !== undefined) {
      if (!/^[\p{XID_Start}_]\p{XID_Continue}*$/u.test(name)) {
        throw regexError(`the bad group name ${excerpt(name)}`, index);
      }
      if (this.names.has(name)) throw regexError(`a second group named ${excerpt(name)}`, index);
      this.names.set(name, group);
    }
    const body = readBody();
    const width = widthOf(body);
    this.closedWidths.set(group, width);
    return { kind: "capture", group, width, body };
  }

  numberOf(name: string | number, index: number): number {
    const group = typeof name === "number" ? name : this.names.get(name);
    if (!group || group > this.count) throw regexError(`a reference to the unknown group ${excerpt(`${name}`)}`, index);
    return group;
  }

  reference(name: string | number, flags: Flags, index: number): Tree {
    const group = this.numberOf(name, index);
    if (!this.closedWidths.has(group)) throw regexError("a reference to a group from inside it", index);
    return { kind: "reference", group, folding: foldingOf(flags), width: this.closedWidths.get(group) };
  }
}
