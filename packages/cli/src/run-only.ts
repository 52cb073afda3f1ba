// `run`, `sh` and `exec`, and nothing else. See main.ts.
import { addRunCommands } from "./commands/run.ts";
import { runProgram } from "./program.ts";

export const ended = runProgram(addRunCommands);
