import { existsSync } from "node:fs";
import { join } from "node:path";
import { invalid, MusterError } from "@muster/protocol";
import { defaultPort, formatAddress, parseAddress } from "@muster/transport";
import type { Command } from "commander";
import { print } from "../display/terminal.ts";
import { asInteger, asMs, examples, givenDir, meshDir } from "../options.ts";
import { asOwner } from "../server-package/as-owner.ts";
import { packagedDir } from "../server-package/packaged-dir.ts";

/** The server's package has a folder of its own, which is then the default. */
function folderOf(command: Command): string {
  return givenDir(command) ?? packagedDir() ?? meshDir(command);
}

async function writeIn<Value>(dir: string, write: () => Value | Promise<Value>): Promise<Value> {
  return dir === packagedDir() ? asOwner(dir, write) : write();
}

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("make a mesh's CA and credentials; run again, it applies its options and renews what is due")
    .requiredOption("--host <name...>", "the publisher's names and addresses; agents and clients are given the first")
    .option("--port <port>", "the port that they are given with it", asInteger(1, 65_535), defaultPort)
    .option("--certificate-ttl <duration>", "how long agents' and services' certificates last (default: 30d)", asMs)
    .addHelpText("after", examples("muster init --host mesh.example.com 192.0.2.7 --dir /var/lib/muster"))
    .action(
      async (
        { host, port, certificateTtl }: { host: string[]; port: number; certificateTtl?: number },
        command: Command,
      ) => {
        const dir = folderOf(command);
        const addresses = host.map((text) => parseAddress(text, port));
        const [address] = addresses;
        if (address === undefined) throw invalid("give --host at least one name");
        if (certificateTtl !== undefined && certificateTtl < 5000)
          throw invalid("a certificate must last at least 5 s");
        if (existsSync(join(dir, "client.json")) && !existsSync(join(dir, "context"))) {
          throw new MusterError("ALREADY_EXISTS", `${dir} holds the credentials of another mesh: choose another --dir`);
        }

        const { initMesh } = await import("@muster/context");
        const hosts = addresses.map(({ host }) => host);
        const outcome = await writeIn(dir, () => initMesh({ dir, address, hosts, certificateTtlMs: certificateTtl }));
        if (dir === packagedDir()) {
          const { startServerUnit } = await import("../server-package/server-unit.ts");
          const done = outcome === "created" ? `made a mesh in ${dir},` : `the mesh in ${dir} is`;
          print(`${done} to be reached at ${formatAddress(address)}`);
          for (const line of await startServerUnit(dir, address.port, outcome !== "unchanged")) print(line);
          return;
        }
        const messages = {
          created: `made a mesh in ${dir}, to be reached at ${formatAddress(address)}\nnext: muster serve --dir ${dir} --redis redis://HOST`,
          updated: `the mesh in ${dir} is now at ${formatAddress(address)}: restart its services`,
          extended: `the mesh in ${dir} now has credentials for the automation service: restart \`muster serve\`, or start \`muster serve automation\``,
          unchanged: `the mesh in ${dir} is already set up, and was left as it is`,
        };
        print(messages[outcome]);
      },
    );

  const replace = program
    .command("replace")
    .description("replace a lost or stolen credential, in the folder that has the CA's key")
    .addHelpText("after", examples("muster replace admin-token --dir /var/lib/muster"));

  replace
    .command("admin-token")
    .description("write a new client.json, whose token takes the place of the one named admin")
    .addHelpText("after", examples("muster replace admin-token --dir /var/lib/muster"))
    .action(async (_flags, command: Command) => {
      const dir = folderOf(command);
      const { replaceAdminToken } = await import("@muster/context");
      await writeIn(dir, () => replaceAdminToken(dir));
      print(`wrote ${join(dir, "client.json")}: its token works once the context service has been restarted`);
    });

  replace
    .command("ca")
    .description("make a new CA; every agent must then join again, with --rejoin, and stays the same member")
    .requiredOption("--yes", "there is no way back, but a backup")
    .addHelpText("after", examples("muster replace ca --yes --dir /var/lib/muster"))
    .action(async (_flags, command: Command) => {
      const dir = folderOf(command);
      const { replaceCa } = await import("@muster/context");
      await writeIn(dir, () => replaceCa(dir));
      print("made a new CA: restart the services, and give each agent a new join token with --rejoin");
    });
}
