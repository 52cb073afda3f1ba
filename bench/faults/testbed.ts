import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { musterPath } from "../../test/support/muster.ts";
import { TcpProxy } from "../../test/support/network.ts";
import { Process, until } from "../../test/support/process.ts";
import { Sshd } from "../../test/support/sshd.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { moduleName, moduleSource } from "./command.ts";
import type { ProxiedAgent } from "./fault-injector.ts";
import type { Members } from "./plan.ts";

const serve = ["--grace", "2s", "--sensitive-retention", "24h"];

/** Permissions make a journal read-only, so an agent must not have root's right to ignore them. */
const withoutOverride = process.getuid?.() === 0 ? ["--bounding-set=-dac_override", "--inh-caps=-dac_override"] : [];

/** The mesh that the faults are aimed at. */
export interface FaultTestbed {
  readonly mesh: TestMesh;
  readonly agents: readonly ProxiedAgent[];
  readonly members: Members;
  /** The id of the agent that runs a member's jobs. */
  agentOf(member: string): string;
}

export interface TestbedOptions {
  readonly agents: number;
  readonly contexts: number;
  /** More arguments for `muster serve`. */
  readonly serve?: readonly string[];
  /** Returns the ports that the agents dial, one each in turn. Default: the one publisher's. */
  readonly startPublishers?: (mesh: TestMesh) => Promise<readonly number[]>;
}

export async function withTestbed<Result>(
  size: TestbedOptions,
  use: (testbed: FaultTestbed) => Promise<Result>,
): Promise<Result> {
  const ids = (prefix: string, length: number): string[] => Array.from({ length }, (_, i) => `${prefix}-${i}`);
  const members = { agents: ids("agent", size.agents), contexts: ids("context", size.contexts), absent: "absent" };
  const agentOf = (member: string): string => member.replace("context", "agent");
  const mesh = await TestMesh.start({ split: true, serve: [...serve, ...(size.serve ?? [])], fakeClock: true });
  const tcpProxies: TcpProxy[] = [];
  let sshd: Sshd | undefined;

  async function startAgent(id: string, port = mesh.ports.publisher): Promise<ProxiedAgent> {
    const tcpProxy = await TcpProxy.to(port);
    tcpProxies.push(tcpProxy);
    const dir = mesh.agentDir(id);
    const args = ["agent", "--dir", dir, "--id", id, "--join", mesh.joinToken, "--server", tcpProxy.address];
    const start = async (): Promise<Process> => {
      const agent = mesh.track(
        new Process("setpriv", [...withoutOverride, "--", process.execPath, musterPath, ...args]),
      );
      mesh.agents.set(id, agent);
      return agent;
    };
    const first = await start();
    await first.prints(/"msg":"connected"/);
    return { name: "agent", id, dir, tcpProxy, process: first, start };
  }

  try {
    sshd = await Sshd.start(join(mesh.root, "sshd"));
    const ports = (await size.startPublishers?.(mesh)) ?? [];
    const agents = await Promise.all(members.agents.map((id, i) => startAgent(id, ports[i % ports.length])));
    await (await mesh.startAgent(members.absent)).stop();
    const { user, host, port, identityFile, knownHostsFile } = sshd;
    for (const id of members.contexts) {
      await mesh.client.contexts.add(id, `ssh://${user}@${host}:${port}`, {
        gateway: agentOf(id),
        identityFile,
        knownHostsFile,
      });
    }
    const modulePath = join(mesh.root, `${moduleName}.sh`);
    writeFileSync(modulePath, moduleSource);
    const added = await mesh.muster("module", "add", modulePath);
    if (added.code !== 0) throw new Error(added.stderr);
    return await use({ mesh, agents, members, agentOf });
  } finally {
    await mesh.stop();
    await sshd?.stop();
    for (const tcpProxy of tcpProxies) tcpProxy.close();
  }
}

/** An agent is asked about its lost runs before it is sent a new one, so this also gives it time to report them. */
export async function untilMembersAreIdle({ mesh, members }: FaultTestbed, timeoutMs: number): Promise<void> {
  const areIdle = async (): Promise<boolean> => {
    const results = await mesh.client.run(`not ${members.absent}`, "job.running").results();
    return results.every(({ status, value }) => status === "succeeded" && JSON.stringify(value) === "[]");
  };
  await until("every member to answer, and to have nothing else running", areIdle, timeoutMs);
}
