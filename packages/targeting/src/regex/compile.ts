import type { Folding } from "../characters.ts";
import type { TextTest } from "../meter.ts";
import { Machine } from "./machine.ts";
import { parseRegex } from "./parse.ts";
import { toProgram } from "./program.ts";

/**
 * Compiles a regular expression to match as Python's `re.match` does. Throws a ParseError.
 *
 * RegExp cannot do this job. It reads the same text differently, and lacks scoped flags and atomic groups. It can also
 * be stopped only by a timeout, which would refuse a good pattern on a busy machine. The linear-time engines have no
 * backreferences.
 */
export function compileRegex(source: string, folding: Exclude<Folding, "ascii">): TextTest {
  const { tree, groups } = parseRegex(source, folding === "none" ? "" : "i");
  const program = toProgram(tree, groups);
  return (text, meter) => new Machine(program, text, meter).run(program.start, 0) >= 0;
}
