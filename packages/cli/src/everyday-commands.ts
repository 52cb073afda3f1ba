// The commands that need little more than the library. See main.ts.
import { addAgentsCommand } from "./commands/agents.ts";
import { addAuditCommand } from "./commands/audit.ts";
import { addContextCommands } from "./commands/context.ts";
import { addExecutionCommands } from "./commands/execution.ts";
import { addForwardCommands } from "./commands/forward.ts";
import { addFunctionCommands } from "./commands/function.ts";
import { addGroupCommands } from "./commands/group.ts";
import { addJobCommands } from "./commands/job.ts";
import { addMemberCommands } from "./commands/members.ts";
import { addNotifyCommands } from "./commands/notify.ts";
import { addRunCommands } from "./commands/run.ts";
import { addScheduleCommands } from "./commands/schedule.ts";
import { addShellCommands, protectRemoteWords } from "./commands/shell.ts";
import { addTokenCommands } from "./commands/token.ts";
import { addTransferCommands } from "./commands/transfer.ts";
import { addTunnelCommands } from "./commands/tunnel.ts";
import { addWhoamiCommand } from "./commands/whoami.ts";
import { runProgram } from "./program.ts";

void runProgram((program) => {
  addRunCommands(program);
  addTransferCommands(program);
  addJobCommands(program);
  addFunctionCommands(program);
  addShellCommands(program);
  addForwardCommands(program);
  addTunnelCommands(program);
  addExecutionCommands(program);
  addScheduleCommands(program);
  addNotifyCommands(program);
  addAgentsCommand(program);
  addMemberCommands(program);
  addContextCommands(program);
  addGroupCommands(program);
  addTokenCommands(program);
  addWhoamiCommand(program);
  addAuditCommand(program);
}, protectRemoteWords(process.argv));
