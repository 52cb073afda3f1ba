import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { connect, type JobHandle } from "@muster/client";
import { runToEnd } from "../../test/support/process.ts";
import { program } from "../../test/support/programs.ts";
import { PeerTestbed, succeeded } from "../peers/testbed.ts";
import type { Row } from "../row.ts";
import { checkAnswer, timeInterleaved } from "../timing.ts";
import { BareServer } from "./bare-server.ts";
import { delayPort } from "./delay-port.ts";

const MB = 1_000_000;

/** One file of random bytes, which the mesh has never seen, until it is on the other side's disk. */
class Copies {
  readonly source: string;
  /** The folder for the copies. */
  readonly into: string;
  readonly #testbed: PeerTestbed;
  readonly #scp: string;

  private constructor(testbed: PeerTestbed, scp: string) {
    this.source = join(testbed.mesh.root, "source");
    this.into = join(testbed.mesh.root, "copies");
    this.#testbed = testbed;
    this.#scp = scp;
  }

  static async of(testbed: PeerTestbed, sizeMB: number): Promise<Copies> {
    const scp = join(dirname(await program("sshd")), "root/usr/bin/scp");
    testbed.sshd.setProfile(`PATH=${dirname(scp)}:$PATH`);
    const copies = new Copies(testbed, scp);
    for (let i = 0; i < sizeMB; i++) appendFileSync(copies.source, randomBytes(MB));
    mkdirSync(copies.into);
    return copies;
  }

  /** Checks and removes the last copies, and makes the source a new content. */
  readonly renew = async (): Promise<void> => {
    for (const name of readdirSync(this.into, { recursive: true, encoding: "utf8" })) {
      const copy = join(this.into, name);
      if (statSync(copy).isFile()) checkAnswer((await runToEnd("cmp", [this.source, copy])).code === 0, name);
    }
    for (const path of [this.into, join(this.#testbed.mesh.dir, "file/contents")])
      rmSync(path, { force: true, recursive: true });
    mkdirSync(this.into);
    writeFileSync(this.source, randomBytes(16), { flag: "r+" });
    await runToEnd("sync", []);
  };

  /** Runs one `scp` for each pair of paths at once, each on a connection of its own, and then syncs. */
  async scp(pairs: readonly (readonly [from: string, to: string])[], port = this.#testbed.sshd.port): Promise<void> {
    const { sshd } = this.#testbed;
    // The first value of an option counts, and any `-o Port` overrides `-P`.
    const options = [
      ...["-O", "-q", "-S", "ssh", "-o", `Port=${port}`],
      ...["-o", `HostKeyAlias=[${sshd.host}]:${sshd.port}`, "-o", "ControlPath=none"],
      ...this.#testbed.sshOptions("scp"),
    ];
    await Promise.all(pairs.map(async (pair) => succeeded(await runToEnd(this.#scp, [...options, ...pair]))));
    await runToEnd("sync", []);
  }
}

async function written(job: JobHandle): Promise<void> {
  for (const { status, value, error } of await job.results())
    checkAnswer(status === "succeeded" && Object(value).written === 1, error ?? "nothing was written");
}

/** A large file to one member, and from it. A round trip is added to the caller's link and to the agent's alike. */
export function push(rounds: number, sizeMB = 1000, delaysMs = [0, 20]): Promise<Row[]> {
  return PeerTestbed.with(0, async (testbed) => {
    const { mesh, sshd } = testbed;
    const copies = await Copies.of(testbed, sizeMB);
    const { source, into } = copies;
    const bareServer = await BareServer.start(mesh);
    const rows: Row[] = [];
    for (const delayMs of delaysMs) {
      const delayed = async (port: number): Promise<number> => (await delayPort(mesh, port, delayMs)).port;
      const [meshPort, sshPort] = [await delayed(mesh.ports.publisher), await delayed(sshd.port)];
      const barePort = await delayed(bareServer.port);
      const [id, server] = [`delay-${delayMs}`, `127.0.0.1:${meshPort}`];
      await mesh.startAgent(id, "--server", server);
      const client = await connect({ dir: mesh.dir, server });
      const times = await timeInterleaved(
        {
          push: () => written(client.push(id, source, `${into}/`)),
          scpTo: () => copies.scp([[source, `${sshd.host}:${into}`]], sshPort),
          bare: () => bareServer.copy(source, join(into, "copy"), barePort),
          pull: () => written(client.pull(id, source, into)),
          scpFrom: () => copies.scp([[`${sshd.host}:${source}`, into]], sshPort),
        },
        { rounds, warmUps: 0, before: copies.renew },
      );
      await copies.renew();
      await client.close();
      const what = `of ${sizeMB} MB${delayMs ? `, ${delayMs} ms round trip` : ""}`;
      const common = { against: "`scp`", unit: "ms", goal: { within: 1.5 } } as const;
      rows.push(
        { ...common, work: `push ${what}`, ours: times.push, theirs: times.scpTo },
        { work: `push ${what}`, against: "a bare relay", unit: "ms", ours: times.push, theirs: times.bare },
        { ...common, work: `pull ${what}`, ours: times.pull, theirs: times.scpFrom },
      );
    }
    return rows;
  });
}

/** One file to many members at once. */
export function pushToMany(rounds: number, sizeMB = 100, members = 20): Promise<Row[]> {
  return PeerTestbed.with(0, async (testbed) => {
    const { mesh, sshd } = testbed;
    const copies = await Copies.of(testbed, sizeMB);
    const { source, into } = copies;
    const ids = Array.from({ length: members }, (_, i) => `member-${i + 1}`);
    // Each agent has a home of its own, and so writes a copy of its own.
    for (const id of ids) {
      mesh.env = { HOME: join(into, id) };
      await mesh.startAgent(id);
    }
    const times = await timeInterleaved(
      {
        push: () => written(mesh.client.push("*", source, "~/")),
        scp: () => copies.scp(ids.map((id) => [source, `${sshd.host}:${into}/${id}`])),
      },
      { rounds, warmUps: 0, before: copies.renew },
    );
    await copies.renew();
    const [work, against] = [`push of ${sizeMB} MB to ${members} members`, `${members} \`scp\` at once`];
    return [{ work, against, unit: "ms", ours: times.push, theirs: times.scp, goal: { faster: 1 } }];
  });
}
