import { checkName, type Group, MusterError } from "@muster/protocol";
import { byKey, type Handlers, pageOf, scopeOf } from "@muster/runtime";
import { parseTarget } from "@muster/targeting";
import type { Directory } from "./directory.ts";
import type { MemberStore } from "./member-store.ts";

export function groupHandlers(store: MemberStore, directory: Directory) {
  return {
    async SetGroup({ name, target }) {
      checkName("the group's name", name);
      await directory.refresh();
      // Parsing with the new group in place reveals a cycle.
      parseTarget(target, new Map(directory.groups).set(name, target));
      await store.setGroup(name, target);
      return {};
    },

    async ListGroups(request, { caller }) {
      await directory.refresh();
      const nameOf = (group: Group): string => group.name;
      // A group's target may name members outside the caller's scope.
      const isScoped = Boolean(scopeOf(caller)?.target);
      const groups = [...directory.groups]
        .map(([name, target]) => ({ name, target: isScoped ? "" : target }))
        .sort(byKey(nameOf));
      const { page, nextPageToken } = pageOf(groups, request, nameOf);
      return { groups: page, nextPageToken };
    },

    async RemoveGroup({ name }) {
      checkName("the group's name", name);
      await directory.refresh();
      const { groups } = directory;
      if (!groups.has(name)) throw new MusterError("NOT_FOUND", `there is no group named ${name}`);
      const user = [...groups].find(([, target]) => groupsUsedBy(target, groups).includes(name));
      if (user) throw new MusterError("FAILED_PRECONDITION", `the group ${user[0]} uses ${name}: change it first`);
      const context = directory
        .everyone()
        .find(({ stored }) => stored.context && groupsUsedBy(stored.context.gatewayTarget, groups).includes(name));
      if (context)
        throw new MusterError("FAILED_PRECONDITION", `the context ${context.id} finds its gateways with ${name}`);
      await store.setGroup(name, undefined);
      return {};
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

/** A group that no longer parses must not block a removal, which may be what repairs it. */
function groupsUsedBy(target: string, groups: ReadonlyMap<string, string>): readonly string[] {
  try {
    return parseTarget(target, groups).groups;
  } catch {
    return [];
  }
}
