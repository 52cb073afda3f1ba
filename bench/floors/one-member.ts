import { readdirSync, readFileSync } from "node:fs";
import { sleep } from "@muster/base";
import { Process, residentBytes, runToEnd } from "../../test/support/process.ts";
import { cpuMsOf } from "../cpu.ts";
import { PeerTestbed, succeeded } from "../peers/testbed.ts";
import { once, type Row } from "../row.ts";
import { checkAnswer, rounded, timeInterleaved } from "../timing.ts";
import { BareServer } from "./bare-server.ts";

/** Calls in one timed batch, so that each candidate has the caches to itself for a while. */
const batch = 100;

export function latency(rounds: number): Promise<Row[]> {
  return PeerTestbed.with(1, async (testbed) => {
    const { client } = testbed.mesh;
    const bareServer = await BareServer.start(testbed.mesh);
    const ssh = [...testbed.sshOptions("host-1"), testbed.sshd.host, "echo 42"];
    const commands = await timeInterleaved(
      {
        muster: async () =>
          checkAnswer(
            (await client.run("host-1", "cmd.run", { args: ["echo 42"] }).results())[0]?.stdout === "42\n",
            "muster",
          ),
        ssh: async () => checkAnswer(succeeded(await runToEnd("ssh", ssh)) === "42\n", "ssh"),
      },
      { rounds: 30 * rounds, warmUps: 100 },
    );

    const inTurn = (call: () => Promise<void>) => async () => {
      for (let i = 0; i < batch; i++) await call();
    };
    const ping = async (): Promise<void> =>
      checkAnswer((await client.run("host-1", "test.ping").results())[0]?.value === true, "ping");
    const calls = await timeInterleaved(
      { muster: inTurn(ping), bare: inTurn(() => bareServer.call()) },
      { rounds: 3 * rounds, warmUps: 10 },
    );
    const [ours, theirs] = [calls.muster, calls.bare].map(({ median, min, max }) => ({
      median: rounded(median / batch),
      min: rounded(min / batch),
      max: rounded(max / batch),
    })) as [Row["ours"], Row["ours"]];
    return [
      {
        work: "one command, through the library",
        against: "`ssh` on a warm master",
        unit: "ms",
        ours: commands.muster,
        theirs: commands.ssh,
        goal: { within: 1 },
      },
      {
        work: "`test.ping`, through the library",
        against: "a bare unary call",
        unit: "ms",
        ours,
        theirs,
        goal: { within: 8 },
      },
    ];
  });
}

export function idleAgent(): Promise<Row[]> {
  return PeerTestbed.with(1, async ({ mesh }) => {
    const agent = mesh.agents.get("host-1") as Process;
    const bare = mesh.track(new Process(process.execPath, ["-e", "setInterval(() => {}, 1000)"]));
    checkAnswer(
      (await mesh.client.run("*", "cmd.run", { args: ["true"] }).results())[0]?.status === "succeeded",
      "a command",
    );
    // Its supervisor leaves within 30 s, and is counted if it has not.
    await sleep(32_000);
    const before = cpuMsOf(agent.pid);
    await sleep(30_000);
    const [ours, theirs] = [[agent.pid, ...childrenOf(agent.pid)], [bare.pid]].map((pids) =>
      once(pids.reduce((sum, pid) => sum + residentBytes(pid), 0) / 2 ** 20),
    ) as [Row["ours"], Row["ours"]];
    return [
      { work: "an idle agent's memory", against: "bare Node", unit: "MiB", ours, theirs, goal: { within: 1.8 } },
      {
        work: "an idle agent's CPU",
        against: "the time that passed",
        unit: "ms",
        ours: once(cpuMsOf(agent.pid) - before),
        theirs: once(30_000),
      },
    ];
  });
}

function childrenOf(parent: number): number[] {
  const isChild = (name: string): boolean => {
    try {
      return readFileSync(`/proc/${name}/status`, "utf8").includes(`\nPPid:\t${parent}\n`);
    } catch {
      return false;
    }
  };
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && isChild(name))
    .map(Number);
}
