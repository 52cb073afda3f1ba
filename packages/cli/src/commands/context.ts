import { resolve } from "node:path";
import { quote } from "@muster/base";
import type { ContextOptions, Member, Mesh } from "@muster/client";
import { MusterError } from "@muster/protocol";
import type { Command } from "commander";
import { print, printJson, printTable, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { asPairs, examples, withMesh } from "../options.ts";
import { warnOfKeysIn } from "../target-keys.ts";

interface AddFlags extends Pick<ContextOptions, "gateway" | "via" | "discriminator"> {
  readonly identity?: string;
  readonly knownHosts?: string;
  readonly label?: Record<string, string>;
  readonly check: boolean;
}

const addExamples = examples(
  "muster context add db-1 ssh://deploy@10.0.0.7 --gateway 'I@role:bastion'",
  "muster context add shop docker://shop --via db-1",
);

/** The path is used on the gateway, which has a working folder and a home of its own. */
const asPath = (text: string): string => (text.startsWith("~") ? text : resolve(text));

export function addContextCommands(program: Command): void {
  const context = program
    .command("context")
    .description("make members of ssh hosts and containers, which have no agent")
    .addHelpText("after", addExamples);

  context
    .command("add")
    .description("make a context a member, and open it once to read its facts")
    .argument("<name>", "its id")
    .argument("<address>", "ssh://[USER@]HOST[:PORT], docker://CONTAINER or podman://CONTAINER")
    .option("--gateway <target>", "the agents that may open it (default for ssh: any)")
    .option("--via <name>", "open it from this member")
    .option("--identity <file>", "the ssh key, on the machine that runs ssh", asPath)
    .option("--known-hosts <file>", "the host keys to trust, on the machine that runs ssh", asPath)
    .option("--discriminator <text>", "do not share a connection with contexts that are otherwise equal")
    .option("--label <key=value>", "give it this label; may be repeated", asPairs)
    .option("--no-check", "do not open it now; it has no facts until its first job")
    .addHelpText("after", addExamples)
    .action(
      (name: string, address: string, { identity, knownHosts, label, check, ...rest }: AddFlags, command: Command) =>
        withMesh(command, async (mesh) => {
          await mesh.contexts.add(name, address, {
            ...rest,
            identityFile: identity,
            knownHostsFile: knownHosts,
            labels: label,
          });
          print(`added ${name}`);
          await warnOfKeysIn(mesh, rest.gateway);
          if (!rest.gateway && !rest.via) warn(`with no --gateway, any agent may carry and see the jobs of ${name}`);
          const [result] = check ? await mesh.run(`L@${name}`, "test.ping").results() : [];
          if (result && result.status !== "succeeded") warn(`${name} does not answer yet: ${result.error}`);
        }),
    );

  context
    .command("list")
    .description("list contexts")
    .option("--json", "print one line of JSON for each context")
    .addHelpText("after", examples("muster context list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const contexts = await mesh.contexts.list();
        if (json)
          for (const { id, online, context, lastSeen, failure } of contexts)
            printJson({ id, online, ...context, lastSeen, failure });
        else printTable(["NAME", "ADDRESS", "VIA", "GATEWAYS", "GATEWAY NOW"], contexts.map(rowOf));
      }),
    );

  const withContext = (
    name: string,
    description: string,
    action: (mesh: Mesh, member: Member) => Promise<void>,
  ): Command =>
    context
      .command(name)
      .description(description)
      .argument("<name>")
      .addHelpText("after", examples(`muster context ${name} db-1`))
      .action((id: string, _flags, command: Command) =>
        withMesh(command, async (mesh) => {
          const member = (await mesh.contexts.list()).find((found) => found.id === id);
          if (member === undefined) throw new MusterError("NOT_FOUND", `there is no context named ${quote(id)}`);
          await action(mesh, member);
        }),
      );

  withContext("reset", "close a context's connection now; the next job opens another", async (mesh, { id }) => {
    const [result] = await mesh.run(`L@${id}`, "context.reset").results();
    if (result?.status === "succeeded") return print(`reset ${id}`);
    warn(`cannot reset ${id}: ${result?.error}`);
    process.exitCode = exitCodes.runsFailed;
  });

  withContext("remove", "remove a context from the mesh", async (mesh, member) => {
    await mesh.remove([member]);
    print(`removed ${member.id}`);
  });
}

function rowOf({ id, context }: Member): string[] {
  return [
    id,
    context?.address ?? "",
    context?.via ?? "",
    context?.gatewayTarget || "(any)",
    context?.gateway ?? "(none is online)",
  ];
}
