import type { Runbook } from "@muster/runbook";
import { LRUCache } from "lru-cache";

export type Engine = typeof import("@muster/runbook");

/** YAML, CEL and the schema take as long to load as the rest of a mesh, so they wait for the first runbook. */
export const loadEngine = (): Promise<Engine> => import("@muster/runbook");

const parsed = new LRUCache<string, Runbook>({ max: 100 });

export function parseCached(engine: Engine, source: string): Runbook {
  const runbook = parsed.get(source) ?? engine.parseRunbook(source);
  parsed.set(source, runbook);
  return runbook;
}
