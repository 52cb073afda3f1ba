import { fromMs, invalid, type MemberInit, noMatch, toStruct } from "@muster/protocol";
import { type Handlers, type Logger, pageOf } from "@muster/runtime";
import type { Directory, Entry } from "./directory.ts";
import { checkLabelKey, checkLabels } from "./labels.ts";
import type { MemberStore } from "./member-store.ts";

/** A refused clone tries again at least every 30 s, so one that has been quiet this long is gone. */
const cloneMemoryMs = 60_000;

export function memberHandlers(store: MemberStore, directory: Directory, log: Logger) {
  return {
    async ListMembers(request, { signal }) {
      const { members, unknownIds } = await directory.select(request.target || "*", signal);
      const bytesOf = (entry: Entry): number => entry.factsBytes + JSON.stringify(entry.stored).length;
      const { page, nextPageToken } = pageOf(members, request, ({ id }) => id, bytesOf);
      return { members: page.map((entry) => toMessage(entry, directory.nowMs)), nextPageToken, unknownIds };
    },

    async ResolveTarget({ target, uids }, { signal }) {
      const { members, ...rest } = await (uids.length > 0
        ? directory.selectUids(uids)
        : directory.select(target, signal));
      return { ...rest, members: members.map(({ stored: { id, uid, lease } }) => ({ id, uid, online: !!lease })) };
    },

    async LabelMembers({ target, set, remove }, { signal }) {
      checkLabels(set);
      for (const key of remove) {
        checkLabelKey(key);
        if (Object.hasOwn(set, key)) throw invalid(`the label ${key} is both set and removed`);
      }
      const { members, unknownIds } = await directory.select(target, signal);
      if (members.length === 0) throw noMatch(target);
      const uids = members.map(({ stored }) => stored.uid);
      await store.label(uids, set, remove);
      return { ids: members.map(({ id }) => id), unknownIds };
    },

    async RemoveMembers({ uids }) {
      const ids = await store.remove(uids);
      for (const id of ids) log.info({ member: id }, "removed a member");
      return { ids };
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

function toMessage({ stored, facts }: Entry, nowMs: number): MemberInit {
  const { id, uid, labels, version, address, clone } = stored;
  return {
    id,
    uid,
    labels,
    version,
    address,
    online: stored.lease !== undefined,
    facts: toStruct(facts),
    joinedAt: fromMs(stored.joinedAt),
    presenceChangedAt: fromMs(stored.presenceChangedAt),
    cloneAddress: clone && nowMs - clone.seenAt < cloneMemoryMs ? clone.address : "",
  };
}
