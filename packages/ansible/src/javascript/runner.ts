// This is bundled with a user's file, and is the program that a member's Node runs for one call.
import { readFileSync, writeFileSync } from "node:fs";

type Run = (args: object, context: object) => unknown;

/** An exported function may have these as properties. Or an exported object has them, and `run`. */
export interface Declared {
  readonly summary?: unknown;
  readonly parameters?: unknown;
  readonly honoursCheck?: unknown;
}

/** Without `entry`, the answer is what each export declares. */
interface Work {
  readonly entry?: string;
  readonly args: object;
  readonly returnPath: string;
}

function runOf(exported: unknown): Run | undefined {
  const run = typeof exported === "function" ? exported : (exported as { run?: unknown } | null)?.run;
  return typeof run === "function" ? run.bind(exported) : undefined;
}

function declarations(exports: Record<string, Declared>): Record<string, Declared> {
  const functions = Object.entries(exports).filter(([, exported]) => runOf(exported));
  return Object.fromEntries(
    functions.map(([name, { summary, parameters, honoursCheck }]) => [name, { summary, parameters, honoursCheck }]),
  );
}

export async function serve(load: () => Promise<Record<string, Declared>>): Promise<void> {
  const { entry, args, returnPath, ...context }: Work = JSON.parse(readFileSync(0, "utf8"));
  const answer = (returned: object): void => writeFileSync(returnPath, JSON.stringify(returned), { mode: 0o600 });
  const fail = (error: unknown): void => {
    console.error(error);
    answer({ error: (error instanceof Error ? error.message : String(error)) || "the function threw" });
    leave(1);
  };
  process.once("uncaughtException", fail);
  process.once("beforeExit", () => fail(new Error("the function waits for something that can never happen")));
  try {
    const exports = await load();
    answer({
      value: (await (entry === undefined ? declarations(exports) : runOf(exports[entry])?.(args, context))) ?? null,
    });
    leave(0);
  } catch (error) {
    fail(error);
  }
}

/** Once the output is written. A timer or a connection that the function left open must not keep the run going. */
function leave(code: number): void {
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
}
