import { agentFunctions } from "./agent.ts";
import { cmdFunctions } from "./cmd.ts";
import { factsFunctions } from "./facts.ts";
import { fileFunctions } from "./file.ts";
import type { MusterFunction } from "./function.ts";
import { playbookFunctions } from "./playbook.ts";
import { sysFunctions } from "./sys.ts";
import { testFunctions } from "./test.ts";
import { transferFunctions } from "./transfer.ts";

export const builtins: readonly MusterFunction[] = [
  ...agentFunctions,
  ...cmdFunctions,
  ...factsFunctions,
  ...fileFunctions,
  ...playbookFunctions,
  ...sysFunctions,
  ...testFunctions,
  ...transferFunctions,
];
