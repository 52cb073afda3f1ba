import { quote } from "@muster/base";
import type { Hop } from "../hop.ts";

/** One way to start Python somewhere else, such as ssh or `docker exec`. */
export interface Method<MethodHop extends Hop> {
  /** Where the hop leads, for messages: "ssh deploy@web-1:22". */
  address(hop: MethodHop): string;
  /**
   * Returns the command that runs the command line `python` at the other end of the hop. If the hop starts from a
   * context, `pythonHere` is that context's interpreter. Throws if a field of the hop cannot be passed safely.
   */
  command(hop: MethodHop, python: readonly string[], pythonHere: string | undefined): string[];
  /** If `stderr` says that the installed program does not know one of the options, returns the command without it. */
  withoutUnknownOption?(command: readonly string[], stderr: string): string[] | undefined;
  /**
   * Patterns in the program's stderr, each with an explanation for the user. `diagnose` takes the first that matches.
   */
  readonly symptoms: readonly (readonly [RegExp, string])[];
  /** Matches stderr if the machine or container is down or missing, as opposed to refusing the login. */
  readonly unreachablePattern?: RegExp;
}

/** Returns `name`, after checking that no program could take it for an option. */
export function operand(what: string, name: string): string {
  if (name === "") throw new Error(`the ${what} is empty`);
  if (name.startsWith("-")) throw new Error(`the ${what} ${quote(name)} begins with "-"`);
  if (/\p{Cc}/u.test(name)) throw new Error(`the ${what} ${quote(name)} holds a control character`);
  return name;
}
