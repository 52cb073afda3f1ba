import { createHash } from "node:crypto";
import prelude from "../lua/prelude.lua";
import { joinLua, type LuaFile } from "./lua-file.ts";

/**
 * A Lua script: the prelude, then the files that it includes, then its own file. `Input` reaches it as the table
 * `input`, and `Reply` is what it returns, as ioredis gives it.
 */
export class Script<Input extends object, Reply> {
  readonly source: string;
  readonly sha1: string;
  /** Whether its reply waits for Redis's replicas. */
  isReplicated = true;
  /** Whether it fails while Redis is at its memory limit. Any other script is run all the same. */
  isNewWork = false;
  /** Never set. It makes the two type parameters count. */
  declare readonly signature: (input: Input) => Reply;

  constructor(file: LuaFile) {
    this.source = joinLua(prelude, file);
    this.sha1 = createHash("sha1").update(this.source).digest("hex");
  }

  /**
   * Marks a script whose writes may be lost in a failover. It does not wait for replicas, and so works without them.
   */
  unreplicated(): this {
    this.isReplicated = false;
    return this;
  }

  /** For a script that a full Redis is to refuse. Its first write must add data: see prelude.lua. */
  newWork(): this {
    this.isNewWork = true;
    return this;
  }
}

/** A script as it is sent. */
export interface ScriptCall {
  readonly method: "call" | "callBuffer";
  readonly command: "eval" | "evalsha";
  readonly args: (string | number | Buffer)[];
}

/**
 * The keys that a script declares, after their count. Scripts make their real keys from the prefix, and
 * these two never exist. That keeps every script from running while a cluster moves the service's slot,
 * when each node has only some of its keys: the old node passes on a command whose keys it lacks, and the
 * new node refuses one that lacks any of several.
 */
export function keysOf(prefix: string): [count: number, ...keys: string[]] {
  return [2, prefix, `${prefix}absent`];
}

/** Redis returns a map as a flat list of names and values. */
export function pairsOf<Item>(flat: readonly Item[]): [Item, Item][] {
  return Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i], flat[2 * i + 1]] as [Item, Item]);
}

/** Values that reach a script untouched, beside its JSON input. */
export class Blobs {
  readonly values: (Buffer | string)[] = [];

  /** Returns the number by which the script's `blob()` finds it. An empty value has none. */
  add(value: Buffer | string): number | undefined {
    return value.length === 0 ? undefined : this.values.push(value);
  }
}
