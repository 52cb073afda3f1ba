import type { FunctionSignature, Parameter } from "@muster/client";
import { plainLine } from "@muster/text";
import type { Command } from "commander";
import { paint, print, printJson, printTable } from "../display/terminal.ts";
import { examples, withMesh } from "../options.ts";

export function addFunctionCommands(program: Command): void {
  const functions = program
    .command("function")
    .description("list and explain what a job can call, without asking a member")
    .addHelpText("after", examples("muster function list", "muster function show file.write"));

  functions
    .command("list")
    .description("list the built-in functions and the modules that your token's scope allows")
    .argument("[prefix]", "only those whose names begin with this")
    .option("--json", "print one line of JSON for each function")
    .addHelpText("after", examples("muster function list file."))
    .action((prefix: string | undefined, { json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const listed = (await mesh.functions.list()).filter(({ name }) => name.startsWith(prefix ?? ""));
        if (json) listed.forEach(printJson);
        else
          printTable(
            ["NAME", "SUMMARY"],
            listed.map(({ name, summary }) => [name, summary]),
          );
      }),
    );

  functions
    .command("show")
    .description("explain a function and its parameters")
    .argument("<function>")
    .option("--json", "print one line of JSON")
    .addHelpText("after", examples("muster function show file.write"))
    .action((name: string, { json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const signature = await mesh.functions.get(name);
        if (json) printJson(signature);
        else print(linesOf(signature).join("\n"));
      }),
    );
}

function linesOf({ name, summary, honoursCheck, parameters, acceptsOthers }: FunctionSignature): string[] {
  return [
    paint("bold", plainLine(name)),
    ...[summary, honoursCheck && "It supports --check.", acceptsOthers && "It accepts arguments that are not listed."]
      .filter((text) => typeof text === "string" && text !== "")
      .map((text) => `  ${plainLine(String(text))}`),
    ...parameters.flatMap((parameter) => [
      `  ${paint("bold", plainLine(parameter.name))} (${plainLine(notesOf(parameter))})`,
      ...(parameter.help ? [`      ${plainLine(parameter.help)}`] : []),
    ]),
  ];
}

function notesOf({ type, required, positional, secret, choices, defaultText }: Parameter): string {
  return [
    choices ? `one of ${choices.join(" | ")}` : type,
    required && "required",
    positional && "by name or position",
    secret && "secret",
    defaultText && `default: ${defaultText}`,
  ]
    .filter(Boolean)
    .join(", ");
}
