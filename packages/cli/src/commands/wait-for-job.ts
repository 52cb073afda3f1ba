import { messageOf } from "@muster/base";
import type { JobHandle } from "@muster/client";
import { hasCode } from "@muster/protocol";
import { type DisplayOptions, type ShownJob, showJob, warnOfUnknownIds } from "../display/show-job.ts";
import { print, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { warnOfUnknownKeys } from "../target-keys.ts";

/** Under npm or sudo, one Ctrl-C arrives twice. */
const echoMs = 500;

export function exitCodeOf({ state, rawExitCode, failsForChange }: ShownJob): number {
  if (rawExitCode) return rawExitCode;
  return state === "succeeded" && !failsForChange ? exitCodes.success : exitCodes.runsFailed;
}

/** Waits for the end of a job that this command published. */
export function waitForJob(handle: JobHandle, options: DisplayOptions & { readonly async?: boolean }): Promise<void> {
  return cancellingOnInterrupt(
    "job",
    () => handle.cancel(),
    async () => {
      warnOfUnknownIds(await handle.unknownIds);
      warnOfUnknownKeys(await handle.unknownKeys);
      if (options.async) print(await handle.id);
      else process.exitCode = exitCodeOf(await showJob(handle, options));
    },
  );
}

/** During `wait`, Ctrl-C cancels what is waited for, and a second Ctrl-C stops waiting for that. */
export async function cancellingOnInterrupt(
  what: "job" | "execution",
  cancel: () => Promise<unknown>,
  wait: () => Promise<void>,
): Promise<void> {
  let cancelling: { readonly since: number; readonly stored: Promise<unknown> } | undefined;
  const onInterrupt = (): void => {
    if (cancelling === undefined) {
      warn(`cancelling the ${what}; press Ctrl-C again to leave without waiting`);
      const stored = cancel().catch(
        (error: unknown) => hasCode(error, "CANCELLED") || warn(`cannot cancel the ${what}: ${messageOf(error)}`),
      );
      cancelling = { since: performance.now(), stored };
    } else if (performance.now() - cancelling.since > echoMs) {
      process.exit(exitCodes.interrupted);
    }
  };

  process.on("SIGINT", onInterrupt);
  try {
    await wait();
    await cancelling?.stored;
  } finally {
    process.off("SIGINT", onInterrupt);
  }
}
