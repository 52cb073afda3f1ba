import { readFileSync, writeFileSync } from "node:fs";
import { identify, type ProcessId } from "../supervisor/process-table.ts";
import type { Installation } from "./installation.ts";

export type Standing =
  | { readonly state: "starting" | "connected" }
  /** `failed` is for good: the agent has exited, and would do so again. */
  | { readonly state: "retrying" | "failed"; readonly problem: string };

export type Status = Standing & { readonly process: ProcessId };

export function writeStatus(installation: Installation, standing: Standing): void {
  try {
    writeFileSync(installation.path("status.json"), JSON.stringify({ ...standing, process: identify(process.pid) }));
  } catch {
    // Only an installer reads it, and a full disk must not stop the agent.
  }
}

/** It may be that of an agent that has since ended. */
export function readStatus(installation: Installation): Status | undefined {
  try {
    return JSON.parse(readFileSync(installation.path("status.json"), "utf8"));
  } catch {
    return undefined;
  }
}
