import type { ChangeLog, Handlers } from "@muster/runtime";
import type { Directory, Entry } from "./directory.ts";
import { findGateways } from "./gateways.ts";
import { toMessage } from "./member-message.ts";
import type { StoredMember } from "./member-store.ts";
import { visible } from "./scopes.ts";

export function changeHandlers(changeLog: ChangeLog, directory: Directory) {
  return {
    async *WatchMemberChanges({ cursor: from }, call) {
      const { signal, caller } = call;
      for await (const { entries, cursor, caughtUp } of changeLog.follow(from, signal)) {
        await directory.refresh();
        const logged = entries.flatMap(({ cursor, fields: { kind, member, facts } }) => {
          if (member === undefined) return [];
          const stored: StoredMember = JSON.parse(member);
          const entry: Entry = {
            ...stored,
            stored,
            facts: facts ? JSON.parse(facts) : {},
            factsBytes: 0,
            driftingKeys: [],
          };
          return { cursor, kind, entry, lacksFacts: kind === "facts" && !facts };
        });
        const { gatewaysOf } = await findGateways(
          logged.map(({ entry }) => entry),
          directory,
          signal,
        );
        const seen = new Set(
          await visible(
            logged.map(({ entry }) => entry),
            call,
          ),
        );
        let changes = [];
        for (const { entry, lacksFacts, ...change } of logged.filter(({ entry }) => seen.has(entry))) {
          const facts = (lacksFacts && directory.steadyFactsOf(entry.stored.uid)) || entry.facts;
          changes.push({
            ...change,
            member: toMessage({ ...entry, facts }, gatewaysOf(entry), directory.nowMs, caller),
          });
          // Facts that were too large to log were not counted in the page's size.
          if (!lacksFacts) continue;
          yield { changes, cursor: change.cursor };
          changes = [];
        }
        yield { changes, cursor, caughtUp };
      }
    },
  } satisfies Partial<Handlers<"ContextService">>;
}
