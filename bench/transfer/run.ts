import { rmSync } from "node:fs";
import { join } from "node:path";
import { sleep } from "@muster/base";
import { type Process, runToEnd } from "../../test/support/process.ts";
import { Sshd } from "../../test/support/sshd.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { peakMemoryMiB } from "../memory.ts";
import { type Report, secondsSince } from "../report.ts";
import { makeLarge, makeSmall, tarOverSsh } from "./trees.ts";

/** 250 MB. */
const memoryGoalMiB = 238;

interface Measured {
  readonly seconds: number;
  /** The same files through `tar | ssh tar`, followed by `sync`, just before. */
  readonly peerSeconds: number;
  readonly timesThePeer: number;
  readonly medianPingMs: number;
  readonly slowestPingMs: number;
}

export interface TransferFigures {
  readonly transfers: Record<string, Measured>;
  readonly peakMemoryMiB: Record<string, number>;
}

/** Pushes and pulls one large file and many small ones, to an agent and through an ssh context. */
export async function runTransfer(largeMiB: number): Promise<Report<TransferFigures>> {
  const mesh = await TestMesh.start({ split: true });
  const sshd = await Sshd.start(join(mesh.root, "sshd"));
  try {
    const agent = await mesh.startAgent("agent");
    const { identityFile, knownHostsFile } = sshd;
    await mesh.client.contexts.add("context", `ssh://${sshd.user}@${sshd.host}:${sshd.port}`, {
      identityFile,
      knownHostsFile,
    });
    const [python] = await mesh.client.run("context", "cmd.run", { args: ["echo $PPID"] }).results();

    const transfers: Record<string, Measured> = {};
    const peaks: Record<string, number> = { command: 0 };
    const violations: string[] = [];
    const [source, copy] = [join(mesh.root, "source"), join(mesh.root, "copy")];
    const makers = {
      [`one file of ${largeMiB} MiB`]: () => makeLarge(source, largeMiB),
      "10,000 small files": () => makeSmall(source),
    };

    for (const [what, make] of Object.entries(makers)) {
      for (const member of ["agent", "context"]) {
        // New bytes for each, or the mesh would have them already.
        rmSync(source, { recursive: true, force: true });
        make();
        for (const verb of ["push", "pull"]) {
          const name = `${verb} ${what}, ${member}`;
          const peerSeconds = await timePeer(sshd, source, copy);
          const { commandMiB, ...measured } = await measure(mesh, member, mesh.spawn(verb, member, source, `${copy}/`));
          transfers[name] = {
            ...measured,
            peerSeconds,
            timesThePeer: Number((measured.seconds / peerSeconds).toFixed(1)),
          };
          peaks.command = Math.max(peaks.command ?? 0, commandMiB);
          const arrived = join(copy, verb === "pull" ? member : "", "source");
          if ((await runToEnd("diff", ["--recursive", "--brief", source, arrived])).code !== 0)
            violations.push(`${name}: the copy differs`);
          rmSync(copy, { recursive: true, force: true });
        }
      }
    }

    for (const [name, { pid }] of [...mesh.services, ["agent", agent] as const]) peaks[name] = peakMemoryMiB(pid);
    peaks["context's Python"] = peakMemoryMiB(Number(python?.stdout));
    for (const [name, peak] of Object.entries(peaks)) {
      if (!(peak > 0 && peak < memoryGoalMiB)) violations.push(`${name} took ${peak} MiB`);
    }
    return { figures: { transfers, peakMemoryMiB: peaks }, violations };
  } finally {
    await mesh.stop();
    await sshd.stop();
  }
}

async function timePeer(sshd: Sshd, source: string, copy: string): Promise<number> {
  await runToEnd("sync", []);
  const startMs = performance.now();
  await tarOverSsh(sshd, source, copy);
  const seconds = secondsSince(startMs);
  rmSync(copy, { recursive: true });
  return seconds;
}

/** Times a command, and pings the same member for as long as it runs. */
async function measure(mesh: TestMesh, member: string, command: Process) {
  const startMs = performance.now();
  const ended = command.finished.then(() => secondsSince(startMs));
  const pingsMs: number[] = [];
  let commandMiB = 0;
  while (command.running) {
    commandMiB = Math.max(commandMiB, peakMemoryMiB(command.pid));
    const sentMs = performance.now();
    const [result] = await mesh.client.run(member, "test.ping").results();
    if (result?.status !== "succeeded") throw new Error(`a ping failed: ${result?.error}`);
    pingsMs.push(Math.round(performance.now() - sentMs));
    await sleep(200);
  }
  const { code, stdout, stderr } = await command.finished;
  if (code !== 0) throw new Error(`the transfer failed: ${stdout}${stderr}`);
  pingsMs.sort((a, b) => a - b);
  return {
    seconds: await ended,
    medianPingMs: pingsMs[pingsMs.length >> 1] ?? 0,
    slowestPingMs: pingsMs.at(-1) ?? 0,
    commandMiB,
  };
}
