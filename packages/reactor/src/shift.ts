import type { Mesh } from "@muster/client";
import type { Effects } from "./effects.ts";
import type { Logger } from "./handler.ts";
import type { Progress } from "./progress.ts";
import type { Registry } from "./registry.ts";

/** One spell of one copy of a reactor as the active one. */
export interface Shift {
  readonly name: string;
  readonly holder: string;
  readonly mesh: Mesh;
  readonly registry: Registry;
  readonly progress: Progress;
  readonly effects: Effects;
  readonly logger: Logger;
  /** Runs a handler as soon as few enough others are running. */
  readonly limit: <Result>(work: () => Promise<Result>) => Promise<Result>;
  /** Aborts when the shift is over. */
  readonly signal: AbortSignal;
  fail(error: unknown): void;
}
