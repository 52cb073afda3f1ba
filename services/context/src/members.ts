import { checkEdit, MusterError, noMatch } from "@muster/protocol";
import { type Call, type Edits, type Handlers, type Logger, pageOf } from "@muster/runtime";
import type { Directory, Entry } from "./directory.ts";
import { findGateways } from "./gateways.ts";
import { toMessage, toRef } from "./member-message.ts";
import type { MemberStore } from "./member-store.ts";

export function memberHandlers(store: MemberStore, directory: Directory, log: Logger) {
  async function edit(target: string, edits: Edits, { signal }: Call) {
    const { members, unknownIds } = await directory.select(target, signal);
    if (members.length === 0) throw noMatch(target);
    await store.edit(
      members.map(({ stored }) => stored.uid),
      edits,
    );
    return { ids: members.map(({ id }) => id), unknownIds };
  }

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

    async LabelMembers({ target, ...labels }, call) {
      checkEdit("label", labels);
      return edit(target, { labels }, call);
    },

    async AnnotateMembers({ target, ...annotations }, call) {
      checkEdit("annotation", annotations);
      return edit(target, { annotations }, call);
    },

    async RemoveMembers({ uids, force }) {
      const leaving = new Set((await directory.selectUids(uids)).members.map(({ id }) => id));
      const stranded = directory
        .everyone()
        .find(({ id, stored }) => !leaving.has(id) && leaving.has(stored.context?.via ?? ""));
      if (stranded) {
        const message = `the context ${stranded.id} is reached through ${stranded.stored.context?.via}: remove it first`;
        throw new MusterError("FAILED_PRECONDITION", message);
      }
      const response = await store.remove(uids, force);
      for (const id of response.ids) log.info({ member: id }, "removed a member");
      return response;
    },
  } satisfies Partial<Handlers<"ContextService">>;
}
