import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import { MusterError } from "@muster/protocol";
import type { Exit } from "../command/exit.ts";
import { throttleOutput } from "../command/output-throttle.ts";
import type { SpawnOptions } from "../command/spawn-options.ts";
import type { Context } from "../contexts/context.ts";
import { ContextFiles } from "../contexts/context-files.ts";
import type { Hop } from "../contexts/hop.ts";
import { runCommand } from "../contexts/run-command.ts";
import type { Scratch } from "../contexts/scratch.ts";
import type { ContextConnection } from "../contexts/wire/connection.ts";
import { RemoteError } from "../contexts/wire/errors.ts";
import { unlessAborted } from "../contexts/wire/waiting.ts";
import type { Host } from "./host.ts";
import type { HostedRun } from "./hosted-run.ts";

/** A context, as the place where one run happens. */
export class ContextHost extends ContextFiles implements Host {
  readonly #link: ContextConnection;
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
    const news = throttleOutput(() => this.#run.onOutput());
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
      if (!(cause instanceof RemoteError)) throw cause;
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
