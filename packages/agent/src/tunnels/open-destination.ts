import { randomUUID } from "node:crypto";
import { describeError } from "@muster/base";
import { callOfTunnel, MusterError, type Route, type TunnelProcess, type TunnelSpec } from "@muster/protocol";
import { formatAddress } from "@muster/transport";
import { HopError } from "../contexts/diagnosis.ts";
import type { ContextPool } from "../contexts/pool.ts";
import { type AllowListOptions, refusalOf } from "../executors/allow-list.ts";
import { hopsOf } from "../runs/route.ts";
import type { Command, Destination } from "./destination.ts";
import type { forwardRules } from "./forward-rules.ts";
import { openInContext } from "./in-context.ts";
import { openLocalPort } from "./local-port.ts";
import { NoTerminalAddon, openLocalProcess } from "./local-process.ts";

export interface DestinationDependencies {
  /** The agent's own id. */
  readonly memberId: string;
  readonly allowList: AllowListOptions;
  readonly mayForward: ReturnType<typeof forwardRules>;
  readonly contexts: ContextPool;
  /** The built monitor program. */
  readonly monitorPath: string;
}

/** An account that nobody logs in to, such as a web server's, still gets a shell, as it does for a job. */
const inUsersShell = 'case "$SHELL" in "" | */nologin | */false) export SHELL=/bin/sh ;; esac; exec "$SHELL" "$@"';
const connectTimeoutMs = 20_000;

/** Throws PERMISSION_DENIED if the agent's settings forbid the tunnel. */
export async function openDestination(
  id: string,
  spec: TunnelSpec,
  route: Route | null,
  deps: DestinationDependencies,
  signal: AbortSignal,
): Promise<Destination> {
  const { memberId, contexts } = deps;
  const { member, process, port } = spec;
  const refusal = refusalOf(deps.allowList, callOfTunnel(spec));
  if (refusal) throw new MusterError("PERMISSION_DENIED", refusal);
  const hops = hopsOf(route, spec.user, memberId);

  if (process) {
    const command = commandOf(process, { MUSTER_TUNNEL_ID: id, MUSTER_MEMBER_ID: member });
    if (hops.length > 0) return openInContext(contexts, hops, command, signal);
    return openLocalProcess(deps.monitorPath, command, signal).catch((error: unknown) => {
      if (!(error instanceof NoTerminalAddon)) throw error;
      return openInContext(contexts, [{ method: "self", name: memberId }], command, signal);
    });
  }

  if (!port) throw new MusterError("UNIMPLEMENTED", "this agent is too old for that kind of tunnel: upgrade it");
  if (!deps.mayForward(port)) {
    const advice = `to allow it, start the agent ${memberId} with --allow-forward`;
    throw new MusterError("PERMISSION_DENIED", `${formatAddress(port)} is not on the loopback of ${member}: ${advice}`);
  }
  // The name is not looked up, so that no resolver decides what loopback is.
  const hosts = port.host === "localhost" ? ["127.0.0.1", "::1"] : [port.host];
  const target = { hosts, port: port.port, timeoutMs: connectTimeoutMs };
  try {
    return await (hops.length > 0 ? openInContext(contexts, hops, target, signal) : openLocalPort(target, signal));
  } catch (cause) {
    if (cause instanceof HopError) throw cause;
    throw new Error(`${member} cannot connect to ${formatAddress(port)}: ${describeError(cause)}`, { cause });
  }
}

/** A shell finds the program, so that one that is missing gives the exit code 127 on every kind of member. */
function commandOf({ argv, commandLine, cwd, env, terminal }: TunnelProcess, own: Record<string, string>): Command {
  const [script, words] =
    argv.length > 0 ? ['exec "$@"', argv] : [inUsersShell, commandLine ? ["-c", commandLine] : ["-l"]];
  return {
    argv: ["/bin/sh", "-c", script, "muster", ...words],
    cwd,
    env: { ...(terminal && { TERM: terminal.type }), ...env, ...own },
    marker: randomUUID(),
    terminal: terminal?.size ?? undefined,
  };
}
