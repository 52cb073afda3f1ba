// This is bundled with a user's file, and is the program that a member's Node runs for one call.
import { readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { format } from "node:util";

type Run = (args: object, context: object) => unknown;

/**
 * What an export declares. These are properties of an exported function, or of an exported object that also has `run`.
 */
export interface Declared {
  readonly summary?: unknown;
  readonly parameters?: unknown;
  readonly honoursCheck?: unknown;
}

/** Without `entry`, the runner calls nothing, and returns what each export declares. */
interface RunnerRequest {
  readonly entry?: string;
  readonly args: object;
  readonly returnPath: string;
}

function runOf(exported: unknown): Run | undefined {
  const run = typeof exported === "function" ? exported : (exported as { run?: unknown } | null)?.run;
  // A class, such as that of an error, cannot be called.
  return typeof run === "function" && !/^class\b(?!\s*\()/.test(String(run)) ? run.bind(exported) : undefined;
}

function declarations(exports: Record<string, Declared>): Record<string, Declared> {
  const functions = Object.entries(exports).filter(([, exported]) => runOf(exported));
  return Object.fromEntries(
    functions.map(([name, { summary, parameters, honoursCheck }]) => [name, { summary, parameters, honoursCheck }]),
  );
}

/** JSON has no BigInt, and most of its readers would round a large one. */
function replaceBigInt(_key: string, value: unknown): unknown {
  if (typeof value !== "bigint") return value;
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}

export async function serve(load: () => Promise<Record<string, Declared>>): Promise<void> {
  const { entry, args, returnPath, ...context }: RunnerRequest = JSON.parse(readFileSync(0, "utf8"));
  const answer = (returned: object): void =>
    writeFileSync(returnPath, JSON.stringify(returned, replaceBigInt), { mode: 0o600 });
  const fail = (error: unknown): void => {
    console.error(error);
    const message = error instanceof Error ? error.message : format("%s", error);
    try {
      answer({ error: message || "the function threw" });
    } catch {
      // The disk cannot be written. The error is on stderr anyway.
    }
    exitAfterFlush(1);
  };
  process.once("uncaughtException", fail);
  process.once("beforeExit", () => fail(new Error("the function waits for something that can never happen")));
  // CommonJS code expects these names. They are globals so that a file can still declare its own.
  const program = fileURLToPath(import.meta.url);
  Object.assign(globalThis, { __filename: program, __dirname: dirname(program) });
  try {
    const exports = await load();
    answer({
      value: (await (entry === undefined ? declarations(exports) : runOf(exports[entry])?.(args, context))) ?? null,
    });
    exitAfterFlush(0);
  } catch (error) {
    fail(error);
  }
}

/**
 * Exits once the output is written. A timer or a connection that the function left open must not keep the run going.
 */
function exitAfterFlush(code: number): void {
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}
