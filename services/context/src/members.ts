import { fromMs, invalid, type MemberInit, type MemberRefInit, MusterError, noMatch, toStruct } from "@muster/protocol";
import { type Handlers, type Logger, pageOf } from "@muster/runtime";
import type { Directory, Entry } from "./directory.ts";
import { findGateways } from "./gateways.ts";
import { checkLabelKey, checkLabels } from "./labels.ts";
import type { MemberStore } from "./member-store.ts";

/** A refused clone tries again at least every 30 s, so one that has been quiet this long is gone. */
const cloneMemoryMs = 60_000;

export function memberHandlers(store: MemberStore, directory: Directory, log: Logger) {
  return {
    async ListMembers(request, { signal }) {
      const { members, unknownIds } = await directory.select(request.target || "*", signal);
      const listed = request.contextsOnly ? members.filter(({ stored }) => stored.context) : members;
      const bytesOf = (entry: Entry): number => entry.factsBytes + JSON.stringify(entry.stored).length;
      const { page, nextPageToken } = pageOf(listed, request, ({ id }) => id, bytesOf);
      const { gatewaysOf } = await findGateways(page, directory, signal);
      return {
        members: page.map((entry) => toMessage(entry, gatewaysOf(entry), directory.nowMs)),
        nextPageToken,
        unknownIds,
      };
    },

    async ResolveTarget({ target, uids }, { signal }) {
      const { members, unknownIds, usesFacts } = await (uids.length > 0
        ? directory.selectUids(uids)
        : directory.select(target, signal));
      const gateways = await findGateways(members, directory, signal);
      return {
        members: members.map((entry) => toRef(entry, gateways.gatewaysOf(entry))),
        unknownIds,
        usesFacts,
        untrustedGateways: gateways.untrusted,
      };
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
      const leaving = new Set((await directory.selectUids(uids)).members.map(({ id }) => id));
      const stranded = directory
        .everyone()
        .find(({ id, stored }) => !leaving.has(id) && leaving.has(stored.context?.via ?? ""));
      if (stranded) {
        const message = `the context ${stranded.id} is reached through ${stranded.stored.context?.via}: remove it first`;
        throw new MusterError("FAILED_PRECONDITION", message);
      }
      const ids = await store.remove(uids);
      for (const id of ids) log.info({ member: id }, "removed a member");
      return { ids };
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

function isOnline(entry: Entry, gateways: readonly Entry[]): boolean {
  return (gateways[0] ?? entry).stored.lease !== undefined;
}

function toRef(entry: Entry, gateways: readonly Entry[]): MemberRefInit {
  const { id, uid, context } = entry.stored;
  const ref = { id, uid, online: isOnline(entry, gateways) };
  return context ? { ...ref, hops: [...context.hops], gatewayUids: gateways.map(({ stored }) => stored.uid) } : ref;
}

function toMessage(entry: Entry, gateways: readonly Entry[], nowMs: number): MemberInit {
  const { stored, facts } = entry;
  const { id, uid, labels, version, address, clone, context } = stored;
  const online = isOnline(entry, gateways);
  return {
    id,
    uid,
    labels,
    version,
    address,
    online,
    context: context && { ...context, gateway: online ? gateways[0]?.id : "" },
    facts: toStruct(facts),
    joinedAt: fromMs(stored.joinedAt),
    presenceChangedAt: fromMs(stored.presenceChangedAt),
    cloneAddress: clone?.suspect && nowMs - clone.seenAt < cloneMemoryMs ? clone.address : "",
  };
}
