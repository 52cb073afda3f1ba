import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import { MusterError } from "@muster/protocol";
import type { Exit } from "../command/exit.ts";
import { throttleOutput } from "../command/output-throttle.ts";
import type { SpawnOptions } from "../command/spawn-options.ts";
import type { Context } from "../contexts/context.ts";
import { ContextFiles } from "../contexts/context-files.ts";
import type { Description } from "../contexts/description.ts";
import type { Hop } from "../contexts/hop.ts";
import { runCommand } from "../contexts/run-command.ts";
import type { Scratch } from "../contexts/scratch.ts";
import type { ContextConnection } from "../contexts/wire/connection.ts";
import { RemoteError } from "../contexts/wire/errors.ts";
import { unlessAborted } from "../contexts/wire/waiting.ts";
import { RunFailure } from "../run-failure.ts";
import type { Host } from "./host.ts";
import type { HostedRun } from "./hosted-run.ts";

/** The Host of a run that happens in a context. */
export class ContextHost extends ContextFiles implements Host {
  readonly #connection: ContextConnection;
  readonly #run: HostedRun;
  readonly #cwd: string;
  readonly #scratch: Scratch;
  /** Set if the context is just another user of the agent's machine. Its commands then run under the supervisor. */
  readonly #localUser: Hop | undefined;

  constructor({ connection, description }: Context, hops: readonly Hop[], run: HostedRun, scratch: Scratch) {
    const last = hops.at(-1);
    const cwd = folderInContext(description, hops, run.cwd);
    super(connection, (path) => resolve(cwd, expandHome(description, path)), run.signal);
    this.#connection = connection;
    this.#run = run;
    this.#cwd = cwd;
    this.#scratch = scratch;
    this.#localUser = hops.length === 1 && last?.method === "user" ? last : undefined;
  }

  async spawn(argv: readonly string[], options: SpawnOptions = {}): Promise<Exit> {
    if (argv.some((word) => word.includes("\0"))) {
      throw new RunFailure("cannot_start", "an argument holds a NUL character");
    }
    const command = {
      ...options,
      argv,
      cwd: this.#cwd,
      orRoot: this.#run.cwd === "",
      env: { ...this.#run.env, ...options.env },
    };
    if (!command.orRoot) await this.#checkFolder();
    if (this.#localUser) {
      return this.#run.supervise({
        ...command,
        become: { hop: this.#localUser, scratch: await this.#scratch.folderIfMade() },
      });
    }
    const { dir, signal } = this.#run;
    signal.throwIfAborted();
    const throttle = throttleOutput(() => this.#run.onOutput());
    try {
      return await runCommand(
        this.#connection,
        { ...command, marker: randomUUID() },
        { dir, signal, onOutput: throttle.notify },
      );
    } finally {
      throttle.flush();
    }
  }

  async scratch(name: string): Promise<string> {
    try {
      return join(await unlessAborted(this.#scratch.folder(), this.#run.signal), name);
    } catch (cause) {
      if (!(cause instanceof RemoteError)) throw cause;
      throw new MusterError("FAILED_PRECONDITION", `cannot make a temporary folder: ${cause.message}`, { cause });
    }
  }

  async #checkFolder(): Promise<void> {
    const type = (await this.stat("."))?.type;
    if (type === "directory") return;
    throw new RunFailure(
      "cannot_start",
      `cannot start in ${this.#cwd}: ${type ? "it is not a folder" : "no such folder"}`,
    );
  }
}

/** Where a command starts in a context, given its job's `cwd`. */
export function folderInContext(description: Description, hops: readonly Hop[], cwd: string): string {
  const last = hops.at(-1);
  // sudo does not change folder, so a command starts where sudo was called.
  const start = last?.method === "user" && last.by === "sudo" ? description.initialCwd : description.home;
  return resolve(start, expandHome(description, cwd));
}

function expandHome({ home }: Description, path: string): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}
