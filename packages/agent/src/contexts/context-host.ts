import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import { MusterError } from "@muster/protocol";
import type { Host, SpawnOptions } from "../host/host.ts";
import { outputNews } from "../supervisor/output-news.ts";
import type { Exit } from "../supervisor/process-record.ts";
import type { Context } from "./context.ts";
import { ContextFiles } from "./context-files.ts";
import { Refused } from "./exchange.ts";
import type { Link } from "./link.ts";
import type { Hop, HostedRun } from "./place.ts";
import { runCommand } from "./run-command.ts";
import type { Scratch } from "./scratch.ts";
import { unlessAborted } from "./waiting.ts";

/** A context, as the place where one run happens. */
export class ContextHost extends ContextFiles implements Host {
  readonly #link: Link;
  readonly #run: HostedRun;
  readonly #cwd: string;
  readonly #scratch: Scratch;
  /** The hop, if the context is only another user of the agent's machine. */
  readonly #localUser: Hop | undefined;

  constructor({ link, description }: Context, hops: readonly Hop[], run: HostedRun, scratch: Scratch) {
    const last = hops.at(-1);
    const expand = (text: string): string => text.replace(/^~(?=\/|$)/, () => description.home);
    // sudo keeps its caller's folder.
    const start = last?.method === "user" && last.by === "sudo" ? description.firstFolder : description.home;
    const cwd = resolve(start, expand(run.cwd));
    super(link, (path) => resolve(cwd, expand(path)), run.signal);
    this.#link = link;
    this.#run = run;
    this.#cwd = cwd;
    this.#scratch = scratch;
    this.#localUser = hops.length === 1 && last?.method === "user" ? last : undefined;
  }

  async spawn(argv: readonly string[], options: SpawnOptions = {}): Promise<Exit> {
    if (argv.some((word) => word.includes("\0"))) {
      throw new MusterError("INVALID_ARGUMENT", "an argument holds a NUL character");
    }
    const command = { ...options, argv, cwd: this.#cwd, orRoot: this.#run.cwd === "", env: this.#run.env };
    if (!command.orRoot) await this.#checkFolder();
    if (this.#localUser) {
      return this.#run.supervise({
        ...command,
        become: { hop: this.#localUser, scratch: await this.#scratch.folderIfMade() },
      });
    }
    const { dir, signal } = this.#run;
    signal.throwIfAborted();
    const news = outputNews(() => this.#run.onOutput());
    try {
      return await runCommand(this.#link, { ...command, marker: randomUUID() }, { dir, signal, onOutput: news.note });
    } finally {
      news.flush();
    }
  }

  async scratch(name: string): Promise<string> {
    try {
      return join(await unlessAborted(this.#scratch.folder(), this.#run.signal), name);
    } catch (cause) {
      if (!(cause instanceof Refused)) throw cause;
      throw new MusterError("FAILED_PRECONDITION", `cannot make a temporary folder: ${cause.message}`, { cause });
    }
  }

  async #checkFolder(): Promise<void> {
    const type = (await this.stat("."))?.type;
    if (type === "directory") return;
    throw new MusterError(
      "NOT_FOUND",
      `cannot start in ${this.#cwd}: ${type ? "it is not a folder" : "no such folder"}`,
    );
  }
}
