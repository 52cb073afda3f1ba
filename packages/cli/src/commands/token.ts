import type { Role, Token } from "@muster/client";
import { type Command, Option } from "commander";
import { print, printJson, printTable, timeText } from "../display/terminal.ts";
import { asInteger, asList, asMs, asPairs, examples, withMesh } from "../options.ts";
import { warnOfKeysIn } from "../target-keys.ts";
import { printLine, releaseHelp } from "./install-line.ts";
import { formatLabels } from "./members.ts";

interface JoinFlags {
  readonly name?: string;
  readonly label?: Record<string, string>;
  readonly id?: string;
  readonly ttl?: number;
  readonly uses?: number;
  readonly install?: boolean;
  readonly release?: string;
}

interface ApiFlags {
  readonly name: string;
  readonly role: Role;
  readonly ttl?: number;
  readonly target?: string;
  readonly function?: string[];
  readonly allowEnv?: string[];
  readonly allowUser?: string[];
  readonly runbook?: string[];
}

const joinExample = "muster token create join --label role=web --id 'web-*' --uses 10";
const apiExample = "muster token create api --name deploy --role operator";

export function addTokenCommands(program: Command): void {
  const token = program
    .command("token")
    .description("create, list and revoke tokens")
    .addHelpText("after", examples(joinExample, "muster token list"));
  const create = token
    .command("create")
    .description("make a token and print it; it cannot be read again")
    .addHelpText("after", examples(joinExample, apiExample));

  create
    .command("join")
    .description("make a token with which machines join")
    .option("--label <key=value>", "give each machine this label; may be repeated", asPairs)
    .option("--id <glob>", "let in only ids that match this")
    .option("--ttl <duration>", "how long the token works (default: 1h)", asMs)
    .option("--uses <n>", "how many machines may join with it (default: any number, or 1 with --install)", asInteger(1))
    .option("--name <name>", "what listings call it (default: join- and a random suffix)")
    .option("--install", "print a line of shell that installs the agent on a bare machine, and joins with the token")
    .addOption(new Option("--release <version>", releaseHelp).implies({ install: true }))
    .addHelpText("after", examples("muster token create join --install --label role=web", joinExample))
    .action(({ name, label, id, ttl, uses, install, release: version }: JoinFlags, command: Command) =>
      withMesh(command, async (mesh) => {
        const token = { name, labels: label, idPattern: id, ttlMs: ttl, uses };
        if (install) printLine(await mesh.releases.installLine({ token, version }));
        else print(await mesh.tokens.createJoin(token));
      }),
    );

  create
    .command("api")
    .description("make a token for a person or a program")
    .requiredOption("--name <name>", "what listings and jobs call it")
    .addOption(
      new Option("--role <role>", "what it may do").choices(["admin", "operator", "viewer"]).makeOptionMandatory(),
    )
    .option("--ttl <duration>", "how long the token works (default: until it is revoked)", asMs)
    .option("--target <target>", "confine it to these members, by ids and labels")
    .option("--function <glob>", "confine it to these functions; may be repeated", asList)
    .option("--allow-env <glob>", "with --function: a variable that its jobs may set; may be repeated", asList)
    .option("--allow-user <glob>", "with --function: a user that its jobs may run as; may be repeated", asList)
    .option("--runbook <glob>", "let it start these runbooks, and do nothing else; may be repeated", asList)
    .addHelpText(
      "after",
      examples(
        apiExample,
        `${apiExample} --target I@role:web --function 'deploy.*'`,
        `${apiExample} --runbook 'deploy-*'`,
      ),
    )
    .action(
      (
        { name, role, ttl, target, function: functions, allowEnv: env, allowUser: users, runbook: runbooks }: ApiFlags,
        command: Command,
      ) =>
        withMesh(command, async (mesh) => {
          print(
            await mesh.tokens.createApi({ name, role, ttlMs: ttl, scope: { target, functions, env, users, runbooks } }),
          );
          await warnOfKeysIn(mesh, target);
        }),
    );

  token
    .command("list")
    .description("list the tokens that still work")
    .option("--json", "print one line of JSON for each token")
    .addHelpText("after", examples("muster token list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const tokens = await mesh.tokens.list();
        if (json) tokens.forEach(printJson);
        else printTable(["NAME", "KIND", "EXPIRES", "GIVES"], tokens.map(rowOf));
      }),
    );

  token
    .command("revoke")
    .description("make a token stop working; machines that joined with it stay")
    .argument("<name>")
    .addHelpText("after", examples("muster token revoke deploy"))
    .action((name: string, _flags, command: Command) => withMesh(command, (mesh) => mesh.tokens.revoke(name)));
}

function rowOf({ name, kind, role, expiresAt, labels = {}, idPattern, usesLeft, scope }: Token): string[] {
  const gives = [
    role,
    scope?.target && `on ${scope.target}`,
    scope?.functions.join(" "),
    scope?.runbooks && `runbooks ${scope.runbooks.join(" ")}`,
    idPattern && `ids like ${idPattern}`,
    usesLeft && `${usesLeft} more`,
    formatLabels(labels),
  ];
  return [name, kind, expiresAt ? timeText(expiresAt) : "never", gives.filter(Boolean).join(", ")];
}
