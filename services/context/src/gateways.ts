import { hasCode } from "@muster/protocol";
import { parseTarget, selectMembers } from "@muster/targeting";
import type { Directory, Entry } from "./directory.ts";

/** How many gateways a job may choose from. It takes the first that is connected when the run's turn comes. */
const candidates = 5;

export interface Gateways {
  /** For a context, the agents that may carry its runs, best first. None for an agent. */
  gatewaysOf(member: Entry): Entry[];
  /** Whether a hostile agent could be one: because facts choose them, or because nobody did. */
  readonly untrusted: boolean;
}

/** Finds the gateways of the contexts among `members`. The directory must have been refreshed. */
export async function findGateways(
  members: readonly Entry[],
  directory: Directory,
  signal: AbortSignal,
): Promise<Gateways> {
  const allowed = new Map<string, Contender<Entry>[]>();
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
        agents.map((agent) => contender(agent, agent.stored.uid, agent.stored.lease !== undefined)),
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
      // By the first hop, and not by name, so that contexts which can share a connection meet on one gateway.
      const key = JSON.stringify(
        (["method", "host", "user", "port", "discriminator"] as const).map((field) => context?.hops[0]?.[field]),
      );
      return context ? rank(key, allowed.get(context.gatewayTarget) ?? []) : [];
    },
  };
}

interface Contender<Item> {
  readonly item: Item;
  readonly seed: number;
  readonly online: boolean;
}

export function contender<Item>(item: Item, name: string, online: boolean): Contender<Item> {
  return { item, seed: hash(name), online };
}

/** Rendezvous hashing, with those that are online first: when one leaves, only its own contexts move. */
export function rank<Item>(key: string, contenders: readonly Contender<Item>[]): Item[] {
  const keySeed = hash(key);
  let best: { item: Item; score: number }[] = [];
  for (const { item, seed, online } of contenders) {
    const score = scramble(seed ^ keySeed) + (online ? 2 ** 32 : 0);
    if (score <= (best[candidates - 1]?.score ?? -1)) continue;
    best = [...best, { item, score }].sort((a, b) => b.score - a.score).slice(0, candidates);
  }
  return best.map(({ item }) => item);
}

// A cryptographic hash of every pair would take seconds for a thousand contexts in a large fleet.

function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

function hash(text: string): number {
  let value = 0;
  for (let i = 0; i < text.length; i++) value = scramble(value + text.charCodeAt(i));
  return value;
}
