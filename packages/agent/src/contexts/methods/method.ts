import { quote } from "@muster/base";
import type { Hop } from "../hop.ts";

/** One way to get from a machine to a Python somewhere else. */
export interface Method<Step extends Hop> {
  /** Where the hop leads, for messages: "ssh deploy@web-1:22". */
  address(hop: Step): string;
  /**
   * The command that runs `python`, itself a command, at the other end. `pythonHere` is the interpreter
   * of the context in which it is started, if it is started in one. Throws if the hop cannot be spelled.
   */
  command(hop: Step, python: readonly string[], pythonHere: string | undefined): string[];
  /** The command less an option that this release of its program does not know, if that is what `stderr` says. */
  withoutUnknownOption?(command: readonly string[], stderr: string): string[] | undefined;
  /** What its program's stderr means. The first that matches wins. */
  readonly symptoms: readonly (readonly [RegExp, string])[];
  /** In that stderr: the place is not there at all, as opposed to there and unwilling. */
  readonly absence?: RegExp;
}

/** A name that no program can take for an option. */
export function operand(what: string, name: string): string {
  if (name === "") throw new Error(`the ${what} is empty`);
  if (name.startsWith("-")) throw new Error(`the ${what} ${quote(name)} begins with "-"`);
  if (/\p{Cc}/u.test(name)) throw new Error(`the ${what} ${quote(name)} holds a control character`);
  return name;
}
