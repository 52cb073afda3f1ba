import {
  notOptions as _,
  failAsTooOld,
  guardMethods,
  invalid,
  limits,
  type MusterError,
  type TerminalSize,
  type Tunnel as TunnelMessage,
  type TunnelProcessInit,
  type TunnelSpecInit,
  tunnelWindows,
} from "@muster/protocol";
import type { Connection } from "../connection.ts";
import { checkFilters, checkText } from "../fields.ts";
import { listPages, type PageOptions } from "../paging.ts";
import { type Selected, toSelected } from "../selection.ts";
import { type Forward, listen } from "./forward.ts";
import { type LiveEvent, runLive } from "./live.ts";
import { Tunnel } from "./tunnel.ts";
import { type TunnelInfo, toTunnelInfo } from "./tunnel-info.ts";

export interface TunnelOptions {
  /** The user to act as. Default: the member's own. */
  readonly user?: string | undefined;
  /** Cancels the opening. */
  readonly signal?: AbortSignal | undefined;
}

export interface ProcessOptions extends TunnelOptions {
  readonly cwd?: string | undefined;
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** Runs it on a terminal. Without one, bytes pass unchanged and stderr stays apart. */
  readonly terminal?: (TerminalSize & { readonly type?: string | undefined }) | undefined;
}

export interface PortOptions extends TunnelOptions {
  /** Default: the member's loopback. */
  readonly host?: string | undefined;
}

export interface ForwardOptions extends Omit<PortOptions, "signal"> {
  /** 0 for any that is free. Default: the same as the member's port, or else any. */
  readonly localPort?: number | undefined;
  /** Told of each connection that did not open, or was cut short. */
  readonly onFailure?: ((error: MusterError) => void) | undefined;
}

export interface LiveOptions extends Omit<ProcessOptions, "terminal" | "signal"> {
  readonly timeoutMs?: number | undefined;
  readonly strict?: boolean | undefined;
  /** Stops the commands. The loop then throws the signal's reason. */
  readonly signal?: AbortSignal | undefined;
}

export interface TunnelFilter extends PageOptions {
  /** List the shells that have a recording, in place of the open tunnels. */
  readonly recorded?: boolean | undefined;
  readonly member?: string | undefined;
}

/** A program and its arguments, which no shell interprets; or a line for the user's shell, as ssh takes it. */
export type TunnelCommand = readonly string[] | string;

const tooOld = failAsTooOld("tunnels");
const processOptions = { user: true, signal: true, cwd: true, env: true } as const;

/** Shells, commands and ports on members, as Node streams. */
export class Tunnels {
  readonly #connection: Connection;

  static {
    guardMethods(Tunnels, {
      shell: [_, { ...processOptions, terminal: true }],
      exec: [_, _, { ...processOptions, terminal: true }],
      connect: [_, _, { user: true, signal: true, host: true }],
      forward: [_, _, { user: true, host: true, localPort: true, onFailure: true }],
      live: [_, _, { ...processOptions, timeoutMs: true, strict: true }],
      list: [{ recorded: true, member: true, limit: true, page: true }],
      get: [_],
      close: [_],
      recording: [_],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Starts the user's login shell. */
  async shell(member: string, options: ProcessOptions = {}): Promise<Tunnel> {
    return this.#start(member, toProcess(undefined, options), options);
  }

  async exec(member: string, command: TunnelCommand, options: ProcessOptions = {}): Promise<Tunnel> {
    return this.#start(member, toProcess(command ?? [], options), options);
  }

  /** Makes one TCP connection from the member. */
  async connect(member: string, port: number, options: PortOptions = {}): Promise<Tunnel> {
    return Tunnel.open(this.#connection, toPortSpec(member, port, options), options.signal);
  }

  /** Listens on 127.0.0.1, and takes each connection to a port of the member's. */
  async forward(member: string, port: number, options: ForwardOptions = {}): Promise<Forward> {
    const connection = this.#connection;
    const { localPort, onFailure = () => {} } = options;
    const spec = toPortSpec(member, port, options);
    if (localPort !== 0) checkPort("the local port", localPort ?? port);
    await connection.tunnels.CheckTunnel({ spec }, connection.options).catch(tooOld);
    const open = (signal: AbortSignal): Promise<Tunnel> => Tunnel.open(connection, spec, signal);
    return listen({
      port: localPort ?? port,
      orAnyPort: localPort === undefined,
      signal: connection.closing,
      open,
      onFailure,
    });
  }

  /**
   * Runs a command on every member that a target matches, and yields their output as it comes. Nothing is stored or
   * capped. The commands end when the loop does, or this process.
   */
  async *live(
    target: string,
    command: TunnelCommand,
    options: LiveOptions = {},
  ): AsyncGenerator<LiveEvent | ({ readonly type: "members"; readonly ids: readonly string[] } & Selected)> {
    const connection = this.#connection;
    const { user, env, strict, timeoutMs, signal } = options;
    const process = toProcess(command ?? [], options);
    if (timeoutMs !== undefined && !(timeoutMs > 0 && timeoutMs <= limits.durationMs)) {
      throw invalid("the timeout must be above 0, and at most 24d");
    }
    const spec = { target, invocation: { function: "tunnel.command", user, env }, policy: { strict } };
    const matched = await connection.repeat((call) => connection.publisher.Publish({ spec, dryRun: true }, call));
    const members = matched.members.map(({ id }) => id);
    yield { type: "members", ids: members, ...toSelected(matched) };
    const open = (member: string, windowBytes: number, signal: AbortSignal): Promise<Tunnel> =>
      Tunnel.open(connection, { member, user, process, windowBytes }, signal);
    yield* runLive({ members, timeoutMs, signal, open });
  }

  /** One page of the open tunnels, newest first: all for an administrator with no scope, and else the caller's own. */
  async list({ recorded, member, ...paging }: TunnelFilter = {}): Promise<{ tunnels: TunnelInfo[]; next?: string }> {
    const connection = this.#connection;
    checkFilters({ member });
    const { items, next } = await listPages(connection, paging, 50, async (page, call) => {
      const { tunnels, nextPageToken } = await connection.tunnels.ListTunnels({ ...page, recorded, member }, call);
      return { items: tunnels.map(toTunnelInfo), nextPageToken };
    }).catch(tooOld);
    return { tunnels: items, ...(next && { next }) };
  }

  /** An id may be cut short, here and below. */
  async get(tunnelId: string): Promise<TunnelInfo> {
    return this.#describe("GetTunnel", tunnelId);
  }

  /** Closes a tunnel, wherever its caller is. */
  async close(tunnelId: string): Promise<TunnelInfo> {
    return this.#describe("CloseTunnel", tunnelId);
  }

  /** A shell's recording: the text of a file in asciicast v2, in pieces of whole lines. */
  async *recording(tunnelId: string): AsyncGenerator<string> {
    const { tunnels, options } = this.#connection;
    checkText("the id", tunnelId);
    try {
      for await (const { text } of tunnels.ReadRecording({ tunnelId }, options)) yield text;
    } catch (error) {
      tooOld(error);
    }
  }

  #start(member: string, process: TunnelProcessInit, { user, terminal, signal }: ProcessOptions): Promise<Tunnel> {
    checkText("the member's id", member);
    const windowBytes = terminal ? tunnelWindows.terminalBytes : tunnelWindows.bulkBytes;
    return Tunnel.open(this.#connection, { member, user, process, windowBytes, resumable: true }, signal);
  }

  async #describe(rpc: "GetTunnel" | "CloseTunnel", tunnelId: string): Promise<TunnelInfo> {
    const connection = this.#connection;
    checkText("the id", tunnelId);
    const { tunnel } = await connection.repeat((call) => connection.tunnels[rpc]({ tunnelId }, call)).catch(tooOld);
    return toTunnelInfo(tunnel as TunnelMessage);
  }
}

/** With no `command`, it is the login shell. An empty one is more likely a variable that was not set. */
function toProcess(command: TunnelCommand | undefined, { cwd, env = {}, terminal }: ProcessOptions): TunnelProcessInit {
  if (command !== undefined && !(command.length > 0)) throw invalid("the command is empty");
  for (const word of [command ?? []].flat()) checkText("each word of the command", word);
  for (const [name, value] of Object.entries(env)) checkText(`the variable ${name}`, value);
  return {
    ...(typeof command === "string" ? { commandLine: command } : { argv: [...(command ?? [])] }),
    cwd,
    env,
    terminal: terminal && { type: terminal.type, size: { columns: terminal.columns, rows: terminal.rows } },
  };
}

function toPortSpec(
  member: string,
  port: number,
  { user, host }: PortOptions,
): TunnelSpecInit & { windowBytes: number } {
  checkText("the member's id", member);
  checkPort("the port", port);
  return { member, user, port: { host, port }, windowBytes: tunnelWindows.bulkBytes, resumable: true };
}

function checkPort(what: string, port: number): void {
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw invalid(`${what} must be from 1 to 65535`);
}
