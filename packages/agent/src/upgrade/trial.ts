import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sleep } from "@muster/base";
import { MusterError, minTrialMs } from "@muster/protocol";
import { readOptional } from "../facts/collect.ts";
import type { Installation } from "../installation/installation.ts";
import type { Supervisors } from "../supervisor/supervisors.ts";

/** A release that crashes soon after it connects must not be kept. */
const steadyMs = minTrialMs / 2;

/** Runs a command the way a job's would run. This comes before connecting, so no job meets an agent that cannot. */
export async function tryCommand(installation: Installation, supervisors: Supervisors, signal: AbortSignal) {
  const [dir, word] = [installation.path("trial.run"), randomUUID()];
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir, { mode: 0o700 });
  try {
    const command = { argv: ["/bin/sh", "-c", `echo ${word}`], cwd: "/", env: {}, elapsedMs: 0 };
    const { code, error } = await supervisors.run(command, { dir, signal, onOutput: () => {} });
    if (code !== 0 || readOptional(join(dir, "stdout")) !== `${word}\n`)
      throw new MusterError("FAILED_PRECONDITION", `it cannot run a command: ${error ?? "its output did not arrive"}`);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

/** It has no deadline of its own. The launcher has that, and needs nothing of this process to keep it. */
export async function untilSteady(isConnected: () => boolean, signal: AbortSignal): Promise<void> {
  for (let since = performance.now(); performance.now() - since < steadyMs; ) {
    await sleep(50, signal);
    if (!isConnected()) since = performance.now();
  }
}
