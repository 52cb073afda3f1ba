import { existsSync } from "node:fs";
import { join } from "node:path";
import { defaultPort, formatAddress, invalid, MusterError, parseAddress } from "@muster/protocol";
import type { Command } from "commander";
import { print } from "../display/terminal.ts";
import { asInteger, examples, meshDir } from "../options.ts";

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("make a mesh's CA and credentials; run again, it changes only the names")
    .requiredOption("--host <name...>", "the publisher's names and addresses; agents and clients are given the first")
    .option("--port <port>", "the port that they are given with it", asInteger(1, 65_535), defaultPort)
    .addHelpText("after", examples("muster init --host mesh.example.com 192.0.2.7 --dir /var/lib/muster"))
    .action(async ({ host, port }: { host: string[]; port: number }, command: Command) => {
      const dir = meshDir(command);
      const addresses = host.map((text) => parseAddress(text, port));
      const [address] = addresses;
      if (address === undefined) throw invalid("give --host at least one name");
      if (existsSync(join(dir, "client.json")) && !existsSync(join(dir, "context"))) {
        throw new MusterError("ALREADY_EXISTS", `${dir} holds the credentials of another mesh: choose another --dir`);
      }

      const { initMesh } = await import("@muster/context");
      const outcome = await initMesh({ dir, address, hosts: addresses.map(({ host }) => host) });
      const messages = {
        created: `made a mesh in ${dir}, to be reached at ${formatAddress(address)}\nnext: muster serve --dir ${dir} --redis redis://HOST`,
        updated: `the mesh in ${dir} is now at ${formatAddress(address)}: restart its publisher and its context service`,
        unchanged: `the mesh in ${dir} is already set up, and was left as it is`,
      };
      print(messages[outcome]);
    });
}
