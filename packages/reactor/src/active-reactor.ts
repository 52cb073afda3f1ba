import type { Mesh } from "@muster/client";
import type { EffectTracker } from "./effect-tracker.ts";
import type { Logger } from "./handler.ts";
import type { Progress } from "./progress.ts";
import type { Registry } from "./registry.ts";

/**
 * What the parts of a reactor share while this copy is the active one. It is made anew each time the copy becomes
 * active.
 */
export interface ActiveReactor {
  readonly name: string;
  readonly holder: string;
  readonly mesh: Mesh;
  readonly registry: Registry;
  readonly progress: Progress;
  readonly effects: EffectTracker;
  readonly logger: Logger;
  /** Runs a handler as soon as the limit on concurrency allows. */
  readonly limit: <Result>(work: () => Promise<Result>) => Promise<Result>;
  /** Aborts when this copy stops being the active one. */
  readonly signal: AbortSignal;
  fail(error: unknown): void;
}
