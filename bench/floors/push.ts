import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { connect } from "@muster/client";
import { runToEnd } from "../../test/support/process.ts";
import { program } from "../../test/support/programs.ts";
import { PeerTestbed, succeeded } from "../peers/testbed.ts";
import type { Row } from "../row.ts";
import { checkAnswer, timeInterleaved } from "../timing.ts";
import { BareServer } from "./bare-server.ts";
import { delayPort } from "./delay-port.ts";

const MB = 1_000_000;

/** Random bytes, which the mesh has never seen, until they are on the other side's disk. */
export function push(rounds: number, sizeMB = 1000): Promise<Row[]> {
  return PeerTestbed.with(0, async (testbed) => {
    const { mesh, sshd } = testbed;
    const bareServer = await BareServer.start(mesh);
    const [source, copy] = [join(mesh.root, "source"), join(mesh.root, "copy")];
    for (let i = 0; i < sizeMB; i++) appendFileSync(source, randomBytes(MB));
    const scp = join(dirname(await program("sshd")), "root/usr/bin/scp");
    sshd.setProfile(`PATH=${dirname(scp)}:$PATH`);

    /** Checks the last copy, and makes the source a new content. */
    async function before(): Promise<void> {
      if (existsSync(copy)) checkAnswer((await runToEnd("cmp", [source, copy])).code === 0, "the copy differs");
      for (const path of [copy, join(mesh.dir, "file/contents"), join(mesh.dir, `publisher/bare-${bareServer.port}`)])
        rmSync(path, { force: true, recursive: true });
      writeFileSync(source, randomBytes(16), { flag: "r+" });
      await runToEnd("sync", []);
    }

    const rows: Row[] = [];
    for (const delayMs of [0, 20]) {
      const delayed = async (port: number): Promise<number> => (await delayPort(mesh, port, delayMs)).port;
      const [meshPort, barePort, sshPort] = [
        await delayed(mesh.ports.publisher),
        await delayed(bareServer.port),
        await delayed(sshd.port),
      ];
      const [id, server] = [`delay-${delayMs}`, `127.0.0.1:${meshPort}`];
      await mesh.startAgent(id, "--server", server);
      const client = await connect({ dir: mesh.dir, server });
      const options = [
        "-O",
        "-q",
        "-P",
        String(sshPort),
        "-o",
        `HostKeyAlias=[${sshd.host}]:${sshd.port}`,
        "-o",
        "ControlPath=none",
        ...testbed.sshOptions(id),
      ];
      const times = await timeInterleaved(
        {
          muster: async () =>
            checkAnswer((await client.push(id, source, copy).results())[0]?.status === "succeeded", "the push"),
          bare: () => bareServer.copy(source, copy, barePort),
          scp: async () =>
            succeeded(
              await runToEnd("sh", [
                "-c",
                '"$@" && sync',
                "sh",
                scp,
                "-S",
                "ssh",
                ...options,
                source,
                `${sshd.host}:${copy}`,
              ]),
            ),
        },
        { rounds, warmUps: 0, before },
      );
      await before();
      await client.close();
      const common = {
        work: `push of ${sizeMB} MB${delayMs ? `, ${delayMs} ms round trip` : ""}`,
        unit: "ms",
        ours: times.muster,
      } as const;
      rows.push(
        { ...common, against: "a bare upload and download", theirs: times.bare, goal: { within: 1.5 } },
        { ...common, against: "`scp`", theirs: times.scp },
      );
    }
    return rows;
  });
}
