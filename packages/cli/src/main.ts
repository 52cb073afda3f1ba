#!/usr/bin/env node
import { inspect } from "node:util";
import { hasCode, MusterError, version } from "@muster/protocol";
import { Command, CommanderError } from "commander";
import { addAgentCommand } from "./commands/agent.ts";
import { addAnsibleCommands } from "./commands/ansible.ts";
import { addAuditCommand } from "./commands/audit.ts";
import { addCompletionCommands } from "./commands/completion.ts";
import { addContextCommands } from "./commands/context.ts";
import { addDevCommand } from "./commands/dev.ts";
import { addGroupCommands } from "./commands/group.ts";
import { addInitCommand } from "./commands/init.ts";
import { addJobCommands } from "./commands/job.ts";
import { addMemberCommands } from "./commands/members.ts";
import { addModuleCommands } from "./commands/module.ts";
import { addReactorCommands } from "./commands/react.ts";
import { addRunCommands } from "./commands/run.ts";
import { addServeCommands } from "./commands/serve.ts";
import { addStatusCommand } from "./commands/status.ts";
import { addTokenCommands } from "./commands/token.ts";
import { addTransferCommands } from "./commands/transfer.ts";
import { warn } from "./display/terminal.ts";
import { exitCodes } from "./exit-codes.ts";
import { examples } from "./options.ts";

const program = new Command("muster")
  .description("Run commands on a fleet of machines, and account for every machine.")
  .version(version)
  .option("--dir <dir>", "the mesh's folder, or an agent's (env: MUSTER_DIR; default: ~/.muster)")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("(add --help to see how it is used)")
  .addHelpText("after", examples("muster dev", "muster sh '*' 'uname -sr'"))
  .exitOverride();

addRunCommands(program.commandsGroup("Jobs:"));
addTransferCommands(program);
addJobCommands(program);
addModuleCommands(program);
addAnsibleCommands(program);
addReactorCommands(program);
addMemberCommands(program.commandsGroup("Members and access:"));
addContextCommands(program);
addGroupCommands(program);
addTokenCommands(program);
addAuditCommand(program);
addDevCommand(program.commandsGroup("Running a mesh:"));
addInitCommand(program);
addServeCommands(program);
addAgentCommand(program);
addStatusCommand(program);
addCompletionCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? exitCodes.success : exitCodes.wrongCall;
  } else {
    // A system error explains itself. Anything else is a bug, and its stack is what a report needs.
    warn(
      error instanceof MusterError || (error instanceof Error && "syscall" in error) ? error.message : inspect(error),
    );
    if (hasCode(error, "CANCELLED")) process.exitCode = exitCodes.interrupted;
    else process.exitCode = hasCode(error, "INVALID_ARGUMENT", "NOT_FOUND") ? exitCodes.wrongCall : exitCodes.refused;
  }
}
