import type { Json, JsonObject } from "@muster/base";
import { apiLevel, checkFactKeys, invalid, isVersion, limits, toValue } from "@muster/protocol";
import { type Call, type Handlers, pageOf } from "@muster/runtime";
import { factAt, useOfFact } from "@muster/targeting";
import type { Directory, Entry } from "./directory.ts";
import { countByFact } from "./fact-counts.ts";
import { findGateways } from "./gateways.ts";
import { isOnline, toMessage } from "./member-message.ts";
import { selectVisible } from "./scopes.ts";
import { checkKeys } from "./unknown-keys.ts";

interface Query {
  readonly target: string;
  readonly offline: boolean;
  readonly strict: boolean;
  readonly pageToken: string;
}

export function listingHandlers(directory: Directory) {
  /** `facts` are the keys that the listing reads, besides those in its target. */
  async function select({ target, offline, strict, pageToken }: Query, facts: readonly string[], call: Call) {
    checkFactKeys(facts);
    const { members, unknownIds, keys } = await selectVisible(directory, target || "*", call);
    const unknownKeys = pageToken ? [] : await checkKeys([...keys, ...facts.map(useOfFact)], strict, directory, call);
    if (!offline) return { members, unknownIds, unknownKeys };
    const { gatewaysOf } = await findGateways(members, directory, call.signal);
    const isOffline = (entry: Entry): boolean =>
      entry.reachability?.failure !== undefined || !isOnline(entry, gatewaysOf(entry));
    return { members: members.filter(isOffline), unknownIds, unknownKeys };
  }

  return {
    async ListMembers(request, call) {
      const { members, ...unknown } = await select(request, request.facts, call);
      const listed = request.contextsOnly ? members.filter(({ stored }) => stored.context) : members;
      const shown = (entry: Entry): Entry => (request.facts.length > 0 ? withOnlyFacts(entry, request.facts) : entry);
      const bytesOf = (entry: Entry): number =>
        shown(entry).factsBytes + JSON.stringify([entry.stored, entry.reachability]).length;
      const { page, nextPageToken } = pageOf(listed, request, ({ id }) => id, bytesOf);
      const { gatewaysOf } = await findGateways(listed, directory, call.signal);
      return {
        members: page.map((entry) => toMessage(shown(entry), gatewaysOf(entry), directory.nowMs, call.caller)),
        nextPageToken,
        total: listed.length,
        online: listed.filter((entry) => isOnline(entry, gatewaysOf(entry))).length,
        agentsByVersion: request.pageToken ? {} : countByVersion(listed),
        ...unknown,
        apiLevel,
      };
    },

    async CountMembers(request, call) {
      if (request.fact === "") throw invalid("name the fact to count by");
      const { members, ...unknown } = await select(request, [request.fact], call);
      const counts = await countByFact(members, request.fact, call.signal);
      const { page, nextPageToken } = pageOf(counts, request, ({ key }) => key);
      return { counts: page.map(({ value, count }) => ({ value: toValue(value), count })), nextPageToken, ...unknown };
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

/** An agent may claim any version, and one that is none is left out. */
function countByVersion(members: readonly Entry[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { stored } of members) {
    if (stored.version && isVersion(stored.version)) counts[stored.version] = (counts[stored.version] ?? 0) + 1;
  }
  return counts;
}

/** The member with these keys as its only facts. */
function withOnlyFacts(entry: Entry, keys: readonly string[]): Entry {
  const pairs: [string, Json][] = [];
  let factsBytes = 0;
  for (const key of new Set(keys)) {
    const value = factAt(entry.facts, key) as Json | undefined;
    if (value === undefined) continue;
    factsBytes += key.length + JSON.stringify(value).length;
    // Keys that overlap repeat the same values, and one member must fit in a page.
    if (factsBytes > 2 * limits.factsBytes)
      throw invalid(`the facts asked of ${entry.id} are too large: ask for fewer`);
    pairs.push([key, value]);
  }
  const facts: JsonObject = Object.fromEntries(pairs);
  const drifts = (key: string): boolean => entry.driftingKeys.includes(key.split(":")[0] ?? "");
  return { ...entry, facts, factsBytes, driftingKeys: Object.keys(facts).filter(drifts) };
}
