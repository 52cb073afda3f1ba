import { hasCode } from "@muster/protocol";
import { parseTarget, selectMembers } from "@muster/targeting";
import type { Directory, Entry } from "./directory.ts";

/** How many gateways a job may choose from. It takes the first that is connected when the run's turn comes. */
const maxGateways = 5;

export interface Gateways {
  /** For a context, the agents that may be its gateway, the preferred one first. Empty for an agent. */
  gatewaysOf(member: Entry): Entry[];
  /** Whether a hostile agent could be a gateway: facts select the gateways, or any agent is allowed. */
  readonly untrusted: boolean;
}

/** Finds the gateways of the contexts among `members`. The directory must have been refreshed. */
export async function findGateways(
  members: readonly Entry[],
  directory: Directory,
  signal: AbortSignal,
): Promise<Gateways> {
  const allowed = new Map<string, Candidate<Entry>[]>();
  let untrusted = false;
  for (const text of new Set(members.flatMap(({ stored }) => stored.context?.gatewayTarget ?? []))) {
    try {
      const target = parseTarget(text || "*", directory.groups);
      const agents = await selectMembers(
        target,
        directory.everyone().filter(({ stored }) => !stored.context),
        signal,
      );
      allowed.set(
        text,
        agents.map((agent) => candidate(agent, agent.stored.uid, agent.stored.lease !== undefined)),
      );
      untrusted ||= target.usesFacts || text === "";
    } catch (error) {
      // One context's broken target leaves that context without a gateway. It must not fail a job for everyone.
      if (!hasCode(error, "INVALID_ARGUMENT")) throw error;
    }
  }
  return {
    untrusted,
    gatewaysOf({ stored: { context } }) {
      // The key is the first hop and not the name, so that contexts which can share a connection get one gateway.
      const key = JSON.stringify(
        (["method", "host", "user", "port", "discriminator"] as const).map((field) => context?.hops[0]?.[field]),
      );
      return context ? rank(key, allowed.get(context.gatewayTarget) ?? []) : [];
    },
  };
}

interface Candidate<Item> {
  readonly item: Item;
  readonly seed: number;
  readonly online: boolean;
}

export function candidate<Item>(item: Item, name: string, online: boolean): Candidate<Item> {
  return { item, seed: hash(name), online };
}

/** Rendezvous hashing, with online gateways first: when a gateway leaves, only its own contexts move. */
export function rank<Item>(key: string, candidates: readonly Candidate<Item>[]): Item[] {
  const keySeed = hash(key);
  let best: { item: Item; score: number }[] = [];
  for (const { item, seed, online } of candidates) {
    const score = mixBits(seed ^ keySeed) + (online ? 2 ** 32 : 0);
    if (score <= (best[maxGateways - 1]?.score ?? -1)) continue;
    best = [...best, { item, score }].sort((a, b) => b.score - a.score).slice(0, maxGateways);
  }
  return best.map(({ item }) => item);
}

// A cryptographic hash of every pair would take seconds for a thousand contexts in a large fleet.

function mixBits(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

function hash(text: string): number {
  let value = 0;
  for (let i = 0; i < text.length; i++) value = mixBits(value + text.charCodeAt(i));
  return value;
}
