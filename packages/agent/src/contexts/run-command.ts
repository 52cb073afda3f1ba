import { join } from "node:path";
import { excerpt, limits } from "@muster/protocol";
import { OutputLog } from "../supervisor/output-log.ts";
import type { Exit } from "../supervisor/process-record.ts";
import type { Watcher } from "../supervisor/supervisors.ts";
import { Refused } from "./exchange.ts";
import { Garbled, Kind } from "./frames.ts";
import type { Link } from "./link.ts";
import { asCount, asObject, asRemark } from "./shapes.ts";
import { cancelOnAbort } from "./stopping.ts";

export interface FarCommand {
  readonly argv: readonly string[];
  readonly cwd: string;
  /** Added to the context's own. */
  readonly env: Readonly<Record<string, string>>;
  /** See `markerVariable`. */
  readonly marker: string;
  /** A scratch folder that is to last as long as the command, even if the context that made it does not. */
  readonly scratch?: string | undefined;
}

/** Runs a command in a context, with its output going to the run's files. Throws ContextLost. */
export async function runCommand(link: Link, command: FarCommand, { dir, signal, onOutput }: Watcher): Promise<Exit> {
  const stdout = new OutputLog(join(dir, "stdout"), onOutput);
  const stderr = new OutputLog(join(dir, "stderr"), onOutput);
  const exchange = link.start("commands.run", { ...command, limitBytes: limits.runOutputBytes });
  cancelOnAbort(link, exchange, signal);
  try {
    for await (const { kind, payload } of exchange.receive()) (kind === Kind.stderr ? stderr : stdout).append(payload);
    const { code, stopped, error, truncated } = asObject(await exchange.result);
    if (code === undefined && error === undefined) throw new Garbled("an exit with no code");
    return {
      code: code === undefined ? undefined : asCount(code, 255),
      stopped: stopped === true && signal.aborted ? "request" : undefined,
      error: error === undefined ? (stdout.failure ?? stderr.failure) : excerpt(asRemark(error), 200),
      truncated: truncated === true || stdout.truncated || stderr.truncated,
    };
  } catch (error) {
    if (!(error instanceof Refused)) throw error instanceof Garbled ? link.close(error.message) : error;
    if (signal.aborted) return { stopped: "request" };
    return { error: `cannot run ${excerpt(command.argv[0] ?? "", 200)}: ${excerpt(error.message, 100)}` };
  } finally {
    stdout.close();
    stderr.close();
  }
}
