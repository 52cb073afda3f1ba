import type { TerminalSize, TunnelSignal } from "@muster/protocol";
import type { Command } from "../destination.ts";

/** The package may be replaced under a running agent, whose next monitor is then of another release. */
export const messageVersion = 1;

/**
 * The monitor's descriptors after its IPC channel. With a terminal, `data` is a socket that carries both directions.
 * Without one, `data` is the write end of the process's stdin, and the process's three streams follow it.
 */
export const descriptors = { data: 4, stdio: [5, 6, 7] } as const;

export interface Start extends Command {
  readonly version: number;
}

/** From the agent. */
export type Request =
  /** Its `cwd` has been checked, and its `env` is the whole environment. */
  | { readonly start: Start }
  | { readonly resize: TerminalSize }
  | { readonly signal: TunnelSignal }
  | { readonly endInput: true }
  /** The process has finished by itself, so what it left in the background may go on. */
  | { readonly release: true };

/** From the monitor. */
export type Reply =
  | { readonly started: true }
  | { readonly error: string; readonly lacksAddon?: boolean }
  | { readonly exitCode: number };
