import { checkEdit, MusterError, noMatch } from "@muster/protocol";
import { type Call, type Edits, type Handlers, type Logger, pageOf } from "@muster/runtime";
import type { AuditStore } from "./audit-store.ts";
import type { Directory, Entry } from "./directory.ts";
import { findGateways } from "./gateways.ts";
import { toMessage, toRef } from "./member-message.ts";
import type { MemberStore } from "./member-store.ts";
import { selectInScope, selectUidsInScope, selectVisible } from "./scopes.ts";

export function memberHandlers(store: MemberStore, directory: Directory, audit: AuditStore, log: Logger) {
  async function edit(target: string, edits: Edits, call: Call) {
    const { members, unknownIds } = await selectInScope(directory, target, call);
    if (members.length === 0) throw noMatch(target);
    const changedIds = await store.edit(
      members.map(({ stored }) => stored.uid),
      edits,
    );
    return { ids: members.map(({ id }) => id), unknownIds, changedIds };
  }

  return {
    async ListMembers(request, call) {
      const { members, unknownIds } = await selectVisible(directory, request.target || "*", call);
      const listed = request.contextsOnly ? members.filter(({ stored }) => stored.context) : members;
      const bytesOf = (entry: Entry): number => entry.factsBytes + JSON.stringify(entry.stored).length;
      const { page, nextPageToken } = pageOf(listed, request, ({ id }) => id, bytesOf);
      const { gatewaysOf } = await findGateways(page, directory, call.signal);
      return {
        members: page.map((entry) => toMessage(entry, gatewaysOf(entry), directory.nowMs, call.caller)),
        nextPageToken,
        unknownIds,
      };
    },

    async ResolveScope({ target }, { signal }) {
      return { uids: (await directory.select(target, signal)).members.map(({ stored }) => stored.uid) };
    },

    async ResolveTarget({ target, uids, intent }, call) {
      const { members, unknownIds, usesFacts } = await (uids.length > 0
        ? selectUidsInScope(directory, uids, call)
        : selectInScope(directory, target, call));
      const gateways = await findGateways(members, directory, call.signal);
      if (intent && members.length > 0) await audit.record([{ ...intent, members: members.map(({ id }) => id) }]);
      return {
        members: members.map((entry) => toRef(entry, gateways.gatewaysOf(entry))),
        unknownIds,
        usesFacts,
        untrustedGateways: gateways.untrusted,
      };
    },

    async LabelMembers({ target, ...labels }, call) {
      checkEdit("label", labels);
      return edit(target, { labels }, call);
    },

    async AnnotateMembers({ target, ...annotations }, call) {
      checkEdit("annotation", annotations);
      return edit(target, { annotations }, call);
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
