import { quote } from "@muster/base";
import { invalid } from "@muster/protocol";
import readLogLua from "../lua/read-log.lua";
import type { RedisConnection } from "./connection.ts";
import { pairsOf, Script } from "./script.ts";
import type { Wakeups } from "./wakeups.ts";

export interface LogPage {
  readonly entries: { readonly cursor: string; readonly fields: Readonly<Record<string, string>> }[];
  readonly cursor: string;
  readonly caughtUp: boolean;
}

const read = new Script<{ cursor: string }, [string, number, [string, string[]][]]>(readLogLua);

export function checkCursor(cursor: string): void {
  if (!/^(\d{1,18}-\d{1,18})?$/.test(cursor)) throw invalid(`${quote(cursor)} is not the cursor of an event`);
}

/** A service's log of changes, as its watchers read it. */
export class ChangeLog {
  readonly #redis: RedisConnection;
  readonly #wakeups: Wakeups;

  constructor(redis: RedisConnection, wakeups: Wakeups) {
    this.#redis = redis;
    this.#wakeups = wakeups;
  }

  /** The next page is read only once the last has been taken, so a watcher that stalls holds one page. */
  async *follow(from: string, signal: AbortSignal): AsyncGenerator<LogPage> {
    checkCursor(from);
    const subscription = this.#wakeups.subscribe("changes", signal);
    for (let after = from; ; ) {
      const [cursor, more, rows] = await this.#redis.run(read, { cursor: after });
      const entries = rows.map(([cursor, flat]) => ({ cursor, fields: Object.fromEntries(pairsOf(flat)) }));
      yield { entries, cursor, caughtUp: more === 0 };
      if (more === 0) await subscription.wait(signal);
      after = cursor;
    }
  }
}
