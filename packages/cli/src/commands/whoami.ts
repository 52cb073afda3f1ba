import type { Identity } from "@muster/client";
import type { Command } from "commander";
import { printFields, printJson, timeText } from "../display/terminal.ts";
import { examples, withMesh } from "../options.ts";

export function addWhoamiCommand(program: Command): void {
  program
    .command("whoami")
    .description("show the name, role, scope and expiry of your token, and the mesh's address")
    .option("--json", "print them as one line of JSON")
    .addHelpText("after", examples("muster whoami"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const identity = await mesh.whoami();
        if (json) printJson(identity);
        else printFields(fieldsOf(identity));
      }),
    );
}

function fieldsOf({ name, role, scope, expiresAt, address, server }: Identity): Record<string, string> {
  return {
    name,
    role,
    scope: scope ? describeScope(scope) : "none",
    expires: expiresAt ? timeText(expiresAt) : "never",
    mesh: address === server ? address : `${address}, reached at ${server}`,
  };
}

function describeScope({ target, functions, env, users, runbooks }: NonNullable<Identity["scope"]>): string {
  const parts = {
    members: target,
    functions: functions.join(","),
    variables: env.join(","),
    users: users.join(","),
    runbooks: runbooks?.join(","),
  };
  return Object.entries(parts)
    .flatMap(([part, allowed]) => (allowed ? `${part} ${allowed}` : []))
    .join("; ");
}
