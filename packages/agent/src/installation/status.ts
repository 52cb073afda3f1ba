import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { sleep } from "@muster/base";
import { readOptional } from "../facts/collect.ts";
import { isAlive, type ProcessId, signalProcess } from "../supervisor/process-table.ts";
import type { Installation } from "./installation.ts";

export type Standing =
  | { readonly state: "starting" | "connected" }
  /** `failed` is for good: the agent has exited, and would do so again. */
  | { readonly state: "retrying" | "failed"; readonly problem: string };

/** What an installed agent tells an installer, which may be of another release. It writes this again on SIGUSR2. */
export type Status = Standing & {
  readonly process: ProcessId;
  readonly version: string;
  /** The hash of the settings that it started with. */
  readonly settings: string;
  /** Grows with each write. */
  readonly serial: number;
};

const answerTimeoutMs = 10_000;

export function hashOfSettings(installation: Installation): string {
  return createHash("sha256")
    .update(readOptional(installation.path("agent.env")))
    .digest("hex");
}

export function writeStatus(installation: Installation, status: Status): void {
  try {
    writeFileSync(installation.path("status.json"), JSON.stringify(status));
  } catch {
    // Only an installer reads it, and a full disk must not stop the agent.
  }
}

/** It may be that of an agent that has since ended, or hung. */
export function readStatus(installation: Installation): Status | undefined {
  try {
    return JSON.parse(readOptional(installation.path("status.json")));
  } catch {
    return undefined;
  }
}

/** The status of an agent that is running and answers. */
export async function askStatus(installation: Installation): Promise<Status | undefined> {
  const last = readStatus(installation);
  if (last === undefined) return undefined;
  signalProcess(last.process, "SIGUSR2");
  for (const deadline = performance.now() + answerTimeoutMs; performance.now() < deadline; await sleep(20)) {
    if (!isAlive(last.process)) break;
    const status = readStatus(installation);
    if (status && status.serial > last.serial) return status;
  }
  return undefined;
}
