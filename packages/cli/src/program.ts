import { inspect } from "node:util";
import { FileError } from "@muster/base";
import { hasCode, MusterError, version } from "@muster/protocol";
import { Command, CommanderError } from "commander";
import { warn } from "./display/terminal.ts";
import { exitCodes } from "./exit-codes.ts";
import { examples } from "./options.ts";

/** Runs the command line, and sets the exit code. It never throws. */
export async function runProgram(addCommands: (program: Command) => void, argv: readonly string[]): Promise<void> {
  const program = new Command("muster")
    .description("Run commands on a fleet of machines, and account for every machine.")
    .version(version)
    .option("--dir <dir>", "the mesh's folder, or an agent's (env: MUSTER_DIR; default: ~/.muster)")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("(add --help to see how it is used)")
    .addHelpText("after", examples("muster dev", "muster sh '*' 'uname -sr'"))
    .exitOverride();

  addCommands(program);

  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? exitCodes.success : exitCodes.wrongCall;
    } else {
      // A system error explains itself. Anything else is a bug, and its stack is what a report needs.
      const isExpected =
        error instanceof MusterError || error instanceof FileError || (error instanceof Error && "syscall" in error);
      warn(isExpected ? error.message : inspect(error));
      if (hasCode(error, "CANCELLED")) process.exitCode = exitCodes.interrupted;
      else process.exitCode = hasCode(error, "INVALID_ARGUMENT", "NOT_FOUND") ? exitCodes.wrongCall : exitCodes.refused;
    }
  }
}
