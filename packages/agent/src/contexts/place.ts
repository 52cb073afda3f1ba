import type { JsonObject } from "@muster/base";
import type { Host } from "../host/host.ts";
import type { Exit } from "../supervisor/process-record.ts";
import type { Command } from "../supervisor/supervisors.ts";

interface HopBase {
  /** The member that this hop reaches, for messages. It is no part of what makes two hops equal. */
  readonly name: string;
  /** Default: `python3`. */
  readonly python?: string | undefined;
  /** Hops that differ only in this do not share a connection. */
  readonly discriminator?: string | undefined;
}

/** One step of the way to a context. Each is opened from the one before it, and the first from the agent. */
export type Hop =
  | (HopBase & {
      readonly method: "ssh";
      readonly host: string;
      readonly user?: string | undefined;
      readonly port?: number | undefined;
      /** Paths on the machine that runs ssh. */
      readonly identityFile?: string | undefined;
      readonly knownHostsFile?: string | undefined;
    })
  | (HopBase & { readonly method: "docker" | "podman"; readonly container: string; readonly user?: string | undefined })
  /** The agent's own machine and user, for what needs Python there. */
  | (HopBase & { readonly method: "self" })
  /** Another user of the same machine. Always the last hop. */
  | (HopBase & {
      readonly method: "user";
      readonly user: string;
      /** python/become.py describes these. Default: `switch`. */
      readonly by?: "switch" | "login" | "sudo" | undefined;
      /** For `sudo`: who logs in first, and runs it. */
      readonly login?: string | undefined;
    });

/** What a host needs to know of the run that it serves. */
export interface HostedRun {
  /** The run's folder in the journal, where `stdout` and `stderr` go. */
  readonly dir: string;
  /** As the job gave them. An empty `cwd` is the home folder, or `/` for a user that cannot enter one. */
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
  /** There is more in `stdout` or `stderr`. */
  onOutput(): void;
  /** Runs a command on the agent's machine under its supervisor, so that it outlives the agent. */
  supervise(command: Omit<Command, "elapsedMs" | "timeoutMs">): Promise<Exit>;
}

/** An open context, held for one run. */
export interface Place {
  /** Read once, when the context opened. The same object until it is opened again or they are refreshed. */
  readonly facts: JsonObject;
  refreshFacts(): Promise<JsonObject>;
  hostFor(run: HostedRun): Host;
  /** Removes the run's scratch files and lets the context go idle. It never throws. */
  release(): Promise<void>;
}

/** The way to a context broke while it was doing something for a run, so nobody knows how that ended. */
export class ContextLost extends Error {}
