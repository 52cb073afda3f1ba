import { quote, untilAborted, widenHeap } from "@muster/base";
import { hasCode, invalid, type MusterError } from "@muster/protocol";
import { formatAddress } from "@muster/transport";
import type { Command } from "commander";
import { print, printJson, warn } from "../display/terminal.ts";
import { examples, withMesh } from "../options.ts";
import { stopSignal } from "../signals.ts";
import { attach } from "../tunnels/attach.ts";

interface Flags {
  readonly user?: string;
  readonly json?: boolean;
}

const userHelp = "connect as this user";

export function addForwardCommands(program: Command): void {
  program
    .command("forward")
    .description("listen on this machine's loopback, and take each connection to a member's port")
    .argument("<member>", "the member's id")
    .argument("<ports>", "[LOCAL_PORT:][HOST:]PORT; the local port is by default the same, or else any that is free")
    .option("--user <name>", userHelp)
    .option("--json", "when it is ready, print one line of JSON")
    .addHelpText("after", examples("muster forward db-1 5432", "muster forward web-1 8080:cache.internal:80"))
    .action(forward);

  program
    .command("proxy")
    .description("join the standard input and output to a member's port, for ssh's ProxyCommand")
    .argument("<member>", "the member's id")
    .argument("<port>", "[HOST:]PORT")
    .option("--user <name>", userHelp)
    .addHelpText(
      "after",
      examples("muster proxy cache-1 6379 < commands.txt", "ssh -o ProxyCommand='muster proxy %h %p' web-1"),
    )
    .action((member: string, text: string, { user }: Flags, command: Command) => {
      const { localPort, host, port } = parsePorts(text, "[HOST:]PORT");
      if (localPort !== undefined) throw invalid(`${quote(text)} is not [HOST:]PORT`);
      return withMesh(command, async ({ tunnels }) =>
        attach(await tunnels.connect(member, port, { host, user }), "port"),
      );
    });
}

function forward(member: string, text: string, { user, json }: Flags, command: Command): Promise<void> {
  const { localPort: wanted, host, port } = parsePorts(text, "[LOCAL_PORT:][HOST:]PORT");
  return withMesh(command, async ({ tunnels }) => {
    let onFailure!: (error: MusterError) => void;
    // After these, no later connection would fare better.
    const refused = new Promise<never>((_resolve, reject) => {
      onFailure = (error) =>
        hasCode(error, "UNAUTHENTICATED", "PERMISSION_DENIED") ? reject(error) : warn(error.message);
    });
    const { localPort } = await tunnels.forward(member, port, { host, user, localPort: wanted, onFailure });
    widenHeap();
    const stop = stopSignal();
    if (json) printJson({ member, host: host ?? "localhost", port, localPort });
    else
      print(`forwarding 127.0.0.1:${localPort} to ${formatAddress({ host: host ?? "localhost", port })} on ${member}`);
    await Promise.race([untilAborted(stop), refused]);
  });
}

function parsePorts(
  text: string,
  form: string,
): { localPort: number | undefined; host: string | undefined; port: number } {
  const [, local, bracketed, name, port] = /^(?:(\d+):)?(?:(?:\[([^\]]+)\]|([^:]+)):)?(\d+)$/.exec(text) ?? [];
  if (port === undefined) throw invalid(`${quote(text)} is not ${form}; an IPv6 address goes in [ and ]`);
  return { localPort: local === undefined ? undefined : Number(local), host: bracketed ?? name, port: Number(port) };
}
