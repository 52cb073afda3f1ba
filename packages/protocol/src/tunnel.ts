import { type EnumWord, enumOfWord, wordOfEnum } from "./enum-words.ts";
import type { TunnelEnd, TunnelEndReason, TunnelSpec } from "./generated/index.ts";
import { limits } from "./limits.ts";

export type TunnelFunction = "tunnel.shell" | "tunnel.command" | "tunnel.port";

/** Why a tunnel ended, as the word that users read. TunnelEndReason in tunnel.proto explains each. */
export type TunnelReason = EnumWord<TunnelEndReason, "TUNNEL_END_REASON">;

export const tunnelSignals = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGTERM"] as const;
export type TunnelSignal = (typeof tunnelSignals)[number];

/** The windows that muster's own callers ask for. */
export const tunnelWindows = {
  /** Small, since Ctrl-C shows its effect only after a window's worth of output. */
  terminalBytes: 256 * 1024,
  /** The least that the mesh allows. It is for a caller that opens a tunnel to each of many members. */
  smallestBytes: 64 * 1024,
  /** Fills a fast link that has some delay. */
  bulkBytes: limits.tunnelWindowBytes,
} as const;

/**
 * Node reads 64 KiB at a time, and a frame costs much the same whatever its size. So after a piece of `bulkBytes` or more,
 * a sender lets the event loop turn once, and gathers up to `bufferBytes` meanwhile. A keystroke never waits.
 */
export const tunnelBatching = { bulkBytes: 32 * 1024, bufferBytes: 2 * limits.chunkBytes } as const;

/** A tunnel as scopes and allow-lists see it. */
export function callOfTunnel({ process, user }: TunnelSpec): {
  function: TunnelFunction;
  env: Record<string, string>;
  user: string;
} {
  if (!process) return { function: "tunnel.port", env: {}, user };
  const isShell = process.terminal !== null || (process.argv.length === 0 && process.commandLine === "");
  return { function: isShell ? "tunnel.shell" : "tunnel.command", env: process.env, user };
}

export function tunnelEnd(reason: TunnelReason, error = ""): TunnelEnd {
  return { reason: enumOfWord("TUNNEL_END_REASON", reason), error };
}

export function reasonOfEnd({ reason }: Pick<TunnelEnd, "reason">): TunnelReason {
  return wordOfEnum("TUNNEL_END_REASON", reason);
}

export function isTunnelId(text: string): boolean {
  return /^[0-9a-f]{20}$/.test(text);
}
