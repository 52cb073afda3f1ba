import { apiLevel, checkEdit, invalid, MusterError, noMatchWithKeys } from "@muster/protocol";
import type { Call, Edits, Handlers, Logger } from "@muster/runtime";
import type { AuditStore } from "./audit-store.ts";
import type { Directory } from "./directory.ts";
import { findGateways } from "./gateways.ts";
import { toRef } from "./member-message.ts";
import type { MemberStore } from "./member-store.ts";
import { selectInScope, selectUidsInScope } from "./scopes.ts";
import { checkKeys, unknownKeysOf } from "./unknown-keys.ts";

export function memberHandlers(store: MemberStore, directory: Directory, audit: AuditStore, log: Logger) {
  async function edit(lenientTarget: string, strictTarget: string, edits: Edits, call: Call) {
    if (lenientTarget && strictTarget) throw invalid("give either target or strict_target, and not both");
    const target = strictTarget || lenientTarget;
    const { members, unknownIds, keys } = await selectInScope(directory, target, call);
    const unknownKeys = await checkKeys(keys, strictTarget !== "", directory, call);
    if (members.length === 0) throw noMatchWithKeys(target, unknownKeys);
    const changedIds = await store.edit(
      members.map(({ stored }) => stored.uid),
      edits,
    );
    return { ids: members.map(({ id }) => id), unknownIds, unknownKeys, changedIds };
  }

  return {
    async ResolveScope({ target }, { signal }) {
      return { uids: (await directory.select(target, signal)).members.map(({ stored }) => stored.uid) };
    },

    async ResolveTarget({ target, uids, intent, strict }, call) {
      const { unknownIds, usesFacts, keys, ...selected } = await (uids.length > 0
        ? selectUidsInScope(directory, uids, call)
        : selectInScope(directory, target, call));
      const unknownKeys = await unknownKeysOf(keys, directory, call);
      const members = strict && unknownKeys.length > 0 ? [] : selected.members;
      const gateways = await findGateways(members, directory, call.signal);
      if (intent && members.length > 0) await audit.record([{ ...intent, members: members.map(({ id }) => id) }]);
      return {
        members: members.map((entry) => toRef(entry, gateways.gatewaysOf(entry))),
        unknownIds,
        usesFacts,
        untrustedGateways: gateways.untrusted,
        unknownKeys,
        apiLevel,
      };
    },

    async LabelMembers({ target, strictTarget, ...labels }, call) {
      checkEdit("label", labels);
      return edit(target, strictTarget, { labels }, call);
    },

    async AnnotateMembers({ target, strictTarget, ...annotations }, call) {
      checkEdit("annotation", annotations);
      return edit(target, strictTarget, { annotations }, call);
    },

    async RemoveMembers({ uids, force }, call) {
      const leaving = new Set((await selectUidsInScope(directory, uids, call)).members.map(({ id }) => id));
      const dependent = directory
        .everyone()
        .find(({ id, stored }) => !leaving.has(id) && leaving.has(stored.context?.via ?? ""));
      if (dependent) {
        const message = `the context ${dependent.id} is reached through ${dependent.stored.context?.via}: remove it first`;
        throw new MusterError("FAILED_PRECONDITION", message);
      }
      const response = await store.remove(uids, force);
      for (const id of response.ids) log.info({ member: id }, "removed a member");
      return response;
    },
  } satisfies Partial<Handlers<"ContextService">>;
}
