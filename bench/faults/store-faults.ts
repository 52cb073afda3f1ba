// Faults of storage: Redis and the agents' folders. Each function returns once it has undone its fault.
import { join } from "node:path";
import { sleep } from "@muster/base";
import { runToEnd, until } from "../../test/support/process.ts";
import { program } from "../../test/support/programs.ts";
import type { RedisServer } from "../../test/support/redis-server.ts";
import type { ProxiedAgent } from "./fault-injector.ts";

export async function fillRedis(redis: RedisServer, ms: number): Promise<void> {
  // Another fault may have Redis down just now.
  const limit = (bytes: number): Promise<unknown> =>
    until("Redis to take its limit", () => redis.call("CONFIG", "SET", "maxmemory", bytes), 120_000);
  await limit(1);
  await sleep(ms);
  await limit(0);
}

export async function makeJournalReadOnly({ dir }: ProxiedAgent, ms: number): Promise<void> {
  // Files come and go meanwhile, so chmod may complain.
  const chmod = (mode: string): Promise<unknown> =>
    runToEnd("chmod", ["-R", mode, join(dir, "journal/runs"), join(dir, "journal/ended")]);
  await chmod("u-w");
  await sleep(ms);
  await chmod("u+w");
}

/** The worst moment: the agent has started runs since the copy, and the mesh has heard of none of them. */
export async function restoreFolder(agent: ProxiedAgent, unheardMs: number): Promise<void> {
  const rsync = async (from: string, to: string): Promise<void> => {
    const { code, stderr } = await runToEnd(await program("rsync"), ["-a", "--delete", `${from}/`, `${to}/`]);
    // 23 and 24 mean that some files changed or vanished during the copy.
    if (![0, 23, 24].includes(code ?? 1)) throw new Error(stderr);
  };
  await rsync(agent.dir, `${agent.dir}.copy`);
  agent.tcpProxy.silence("outbound");
  await sleep(unheardMs);
  await agent.process.stop("SIGKILL");
  await rsync(`${agent.dir}.copy`, agent.dir);
  agent.tcpProxy.restore();
  agent.process = await agent.start();
  // Until the mesh has stored the new connection, it may still send runs to the old journal.
  await agent.process.prints(/"msg":"connected"/, 120_000);
  await sleep(1000);
}
