import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { excerpt } from "@muster/base";
import { limits, type Reason } from "@muster/protocol";
import { type Exit, returnedPathOf } from "../command/exit.ts";
import { OutputLog } from "../command/output-log.ts";
import type { ModuleCall, SpawnOptions } from "../command/spawn-options.ts";
import type { CommandWatcher } from "../command/watcher.ts";
import { cancelOnAbort } from "./wire/cancel-on-abort.ts";
import type { ContextConnection } from "./wire/connection.ts";
import { ProtocolError, RemoteError } from "./wire/errors.ts";
import { Kind } from "./wire/frames.ts";
import { asCount, asList, asMessage, asObject } from "./wire/validate.ts";

export interface ContextCommand extends SpawnOptions {
  readonly argv: readonly string[];
  readonly cwd: string;
  /** Start in `/` if `cwd` cannot be entered. A system user often has no home. */
  readonly orRoot?: boolean | undefined;
  /** Added to the context's own. */
  readonly env: Readonly<Record<string, string>>;
  /** See `markerVariable`. */
  readonly marker: string;
  /** A scratch folder that must last as long as the command, even if the context that made the folder closes. */
  readonly scratch?: string | undefined;
}

/** Runs a command or a module in a context, with its output going to the run's files. Throws ContextLost. */
export async function runCommand(
  connection: ContextConnection,
  command: ContextCommand,
  watcher: CommandWatcher,
): Promise<Exit> {
  const { dir, signal, onOutput } = watcher;
  const stdout = new OutputLog(join(dir, "stdout"), onOutput);
  const stderr = new OutputLog(join(dir, "stderr"), onOutput);
  const returned = new OutputLog(returnedPathOf(dir), () => {});
  const logs = [stdout, stderr, returned];
  const { module } = command;

  async function attempt(): Promise<Record<string, unknown>> {
    const exchange = connection.start(module ? "modules.run" : "commands.run", {
      ...command,
      limitBytes: limits.runOutputBytes,
    });
    cancelOnAbort(connection, exchange, signal);
    for await (const { kind, payload } of exchange.receive()) {
      (kind === Kind.stderr ? stderr : kind === Kind.returned ? returned : stdout).append(payload);
    }
    return asObject(await exchange.result);
  }

  try {
    let answer = await attempt();
    // One retry is usually enough, but other runs may push a bundle out of the context's memory again.
    for (let tries = 0; module && answer.missing !== undefined && tries < 3; tries++) {
      await sendBundles(connection, module, asList(answer.missing), signal);
      answer = await attempt();
    }
    if (answer.missing !== undefined) {
      return { reason: "cannot_start", error: "the module's files are too large for the context to hold" };
    }
    const { code, stopped, error, truncated } = answer;
    if (code === undefined && error === undefined) throw new ProtocolError("an exit with no code");
    const diskFailure = error === undefined ? logs.find((log) => log.failure)?.failure : undefined;
    return {
      code: code === undefined ? undefined : asCount(code, 255),
      stopped: stopped === true && signal.aborted ? "request" : undefined,
      reason: diskFailure ? "agent_disk" : reasonIn(answer),
      error: error === undefined ? diskFailure : excerpt(asMessage(error), 200),
      truncated: truncated === true || stdout.truncated || stderr.truncated || returned.failure !== undefined,
      outputBytes: stdout.bytes + stderr.bytes,
      returnedBytes: returned.bytes > 0 && returned.failure === undefined ? returned.bytes : undefined,
    };
  } catch (error) {
    if (!(error instanceof RemoteError)) throw error instanceof ProtocolError ? connection.close(error.message) : error;
    if (signal.aborted) return { stopped: "request" };
    return {
      reason: error.hasNoPython ? "no_python" : "cannot_start",
      error: `cannot run ${excerpt(module?.name ?? command.argv[0] ?? "", 100)}: ${excerpt(error.message, 200)}`,
    };
  } finally {
    for (const log of logs) log.close();
  }
}

/** Returns undefined where the exit code says it all. */
function reasonIn({ code, error }: Record<string, unknown>): Reason | undefined {
  // A context answers without an exit code only if it could not kill the command.
  if (code === undefined) return "cannot_stop";
  return code === 0 && error !== undefined ? "function_failed" : undefined;
}

/** A context gets only the bundles of the module that it is to run, whatever it asks for. */
async function sendBundles(
  connection: ContextConnection,
  module: ModuleCall,
  requested: unknown[],
  signal: AbortSignal,
): Promise<void> {
  for (const sha256 of module.bundles.filter((hash) => requested.includes(hash))) {
    const bundle = await readFile(join(module.bundleDir, sha256));
    const exchange = connection.start("bundles.store", { sha256 });
    cancelOnAbort(connection, exchange, signal);
    await exchange.send(bundle);
    exchange.endData();
    await exchange.result;
  }
}
