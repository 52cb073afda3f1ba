import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { describeError } from "@muster/base";
import { hasCode } from "@muster/protocol";
import { LocalFiles } from "@muster/transfer";
import type { Exit } from "../command/exit.ts";
import type { SpawnOptions } from "../command/spawn-options.ts";
import { RunFailure } from "../run-failure.ts";
import type { Host } from "./host.ts";
import type { HostedRun } from "./hosted-run.ts";

/** The agent's own machine, as the agent's own user. */
export class LocalHost extends LocalFiles implements Host {
  readonly #run: HostedRun;

  /** `onTempFile` records a file outside the journal that must not outlast the run. */
  constructor(run: HostedRun, onTempFile: (path: string) => void) {
    super({ signal: run.signal, onTempFile, resolve: (path) => absolutePath(run.cwd, path) });
    this.#run = run;
  }

  async spawn(argv: readonly string[], options: SpawnOptions = {}): Promise<Exit> {
    if (argv.some((word) => word.includes("\0")))
      throw new RunFailure("cannot_start", "an argument holds a NUL character");
    const cwd = await startingFolder(this.#run.cwd);
    return this.#run.supervise({ ...options, argv, cwd, env: { PWD: cwd, ...this.#run.env, ...options.env } });
  }

  async scratch(name: string): Promise<string> {
    return join(this.#run.dir, `scratch-${name}`);
  }
}

/** Where a command starts on this machine, given its job's `cwd`. Throws if it cannot start there. */
export async function startingFolder(cwd: string): Promise<string> {
  const folder = absolutePath(cwd, ".");
  try {
    // The trailing dot makes this fail too for a folder that cannot be entered.
    await stat(`${folder}/.`);
    return folder;
  } catch (cause) {
    // A system user often has no home.
    if (cwd === "") return "/";
    const reason = hasCode(cause, "ENOTDIR") ? "it is not a folder" : describeError(cause);
    throw new RunFailure(
      "cannot_start",
      `cannot start in ${folder}: ${hasCode(cause, "ENOENT") ? "no such folder" : reason}`,
    );
  }
}

function absolutePath(cwd: string, path: string): string {
  const expand = (text: string): string => text.replace(/^~(?=\/|$)/, homedir);
  return resolve(homedir(), expand(cwd), expand(path));
}
