import { plainLine } from "@muster/text";
import type { Command } from "commander";
import { paint, print, printJson } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { clientDir, examples } from "../options.ts";

export function addStatusCommand(program: Command): void {
  program
    .command("status")
    .description("show each part of the mesh, or the step at which connecting fails; it takes an agent's --dir too")
    .option("--json", "print one line of JSON for each part")
    .addHelpText("after", examples("muster status", "muster status --dir /var/lib/muster-agent"))
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const { findings } = await import("../status/status.ts");
      for await (const finding of findings(clientDir(command))) {
        const { part, ok, detail } = finding;
        if (json) printJson(finding);
        else
          print(
            `${ok ? paint("green", "ok    ") : paint("red", "FAILED")}  ${plainLine(`${part.padEnd(16)}  ${detail}`)}`,
          );
        if (!ok) process.exitCode = exitCodes.refused;
      }
    });
}
