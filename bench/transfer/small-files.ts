import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runToEnd } from "../../test/support/process.ts";
import { PeerTestbed, succeeded } from "../peers/testbed.ts";
import type { Row } from "../row.ts";
import { checkAnswer, timeInterleaved } from "../timing.ts";
import { makeSmall, tarOverSsh } from "./trees.ts";

/** The whole command, with files that the mesh has never seen, until they are on the other side's disk. */
export function smallFiles(rounds: number): Promise<Row[]> {
  return PeerTestbed.with(1, async ({ mesh, sshd, hosts: [host = ""] }) => {
    const [source, into] = [join(mesh.root, "source"), join(mesh.root, "copies")];
    const copy = join(into, host, "source");
    async function before(): Promise<void> {
      if (existsSync(copy)) checkAnswer((await runToEnd("diff", ["-rq", source, copy])).code === 0, "the copy differs");
      rmSync(into, { recursive: true, force: true });
      mkdirSync(join(into, host), { recursive: true });
      makeSmall(source);
      await runToEnd("sync", []);
    }
    const times = await timeInterleaved(
      {
        push: async () => succeeded(await mesh.muster("push", host, source, copy)),
        pull: async () => succeeded(await mesh.muster("pull", host, source, into)),
        tar: () => tarOverSsh(sshd, source, copy),
      },
      { rounds, before },
    );
    const common = {
      against: "`tar` over ssh, and `sync`",
      unit: "ms",
      theirs: times.tar,
      goal: { within: 2 },
    } as const;
    return (["push", "pull"] as const).map((verb) => ({
      ...common,
      work: `${verb} of 10,000 small files`,
      ours: times[verb],
    }));
  });
}

/** Through the library, with a new content each time, beside `cat` through an ssh connection that is already open. */
export function tinyPush(rounds: number): Promise<Row[]> {
  return PeerTestbed.with(1, async (testbed) => {
    const {
      mesh,
      sshd,
      hosts: [host = ""],
    } = testbed;
    const [source, copy] = [join(mesh.root, "source"), join(mesh.root, "copy")];
    const ssh = ["ssh", ...testbed.sshOptions(host), sshd.host, `cat > '${copy}' && sync '${copy}' '${mesh.root}'`];
    const times = await timeInterleaved(
      {
        push: async () =>
          checkAnswer((await mesh.client.push(host, source, copy).results())[0]?.status === "succeeded", "the push"),
        ssh: async () => succeeded(await runToEnd("sh", ["-c", '"$@" < "$0"', source, ...ssh])),
      },
      {
        rounds: 30 * rounds,
        warmUps: 10,
        before() {
          rmSync(copy, { force: true });
          writeFileSync(source, randomBytes(2000));
        },
      },
    );
    return [
      { work: "push of 2 KB", against: "a warm ssh, and `sync`", unit: "ms", ours: times.push, theirs: times.ssh },
    ];
  });
}
