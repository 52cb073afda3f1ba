import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { lockFile } from "@muster/agent";
import { connect } from "@muster/client";
import { initMesh } from "@muster/context";
import {
  defaultPort,
  formatAddress,
  MusterError,
  parseAddress,
  readJsonFile,
  reasonOf,
  serviceNames,
} from "@muster/protocol";
import { plural, print } from "../display/terminal.ts";
import { defaultPeers, defaultTimes, layOut } from "../layout.ts";
import { createLogger } from "../log.ts";
import { startServices } from "../services.ts";
import { untilAborted } from "../signals.ts";
import { runDemo } from "./demo.ts";
import { DevAgents } from "./dev-agents.ts";
import { startPrivateRedis } from "./private-redis.ts";

export interface DevOptions {
  readonly dir: string;
  readonly agents: number;
  readonly port?: number;
  readonly demo?: boolean;
}

const host = "127.0.0.1";

/** Runs a whole mesh until `signal` aborts. Beside what `init` makes, the folder gets `dev/`, with Redis, agents and logs. */
export async function runDev(
  { dir, agents: count, port: askedPort, demo }: DevOptions,
  signal: AbortSignal,
): Promise<void> {
  const [devDir, clientFile] = [join(dir, "dev"), join(dir, "client.json")];
  if (existsSync(clientFile) && !existsSync(devDir)) {
    throw new MusterError(
      "ALREADY_EXISTS",
      `${dir} holds the credentials of a mesh that \`muster dev\` did not make: choose another --dir`,
    );
  }
  mkdirSync(devDir, { recursive: true, mode: 0o700 });

  const cleanUps: (() => unknown)[] = [];
  try {
    const lock = await lockFile(join(devDir, "lock"), `\`muster dev\` is already running on ${dir}`);
    cleanUps.push(lock.release);
    const lastPort = existsSync(clientFile) ? parseAddress(String(readJsonFile(clientFile).server)).port : defaultPort;
    const address = { host, port: await freePort(askedPort ?? lastPort) };
    const server = formatAddress(address);
    await initMesh({ dir, address, hosts: [host] });

    const redis = await startPrivateRedis(join(devDir, "redis"), signal);
    cleanUps.push(redis.stop);
    const log = createLogger("info", join(devDir, "services.log"));
    const config = { ...defaultTimes, drainMs: 1000, dir, redis: { url: redis.url }, debugSocket: false, log };
    cleanUps.push(await startServices(layOut(serviceNames, server, defaultPeers), config));

    // Whatever mesh the environment points at, this is about the one in the folder.
    const { ca, token } = readJsonFile(clientFile);
    const mesh = await connect({ server, ca: String(ca), token: String(token) });
    const agents = new DevAgents(join(devDir, "agents"), server);
    cleanUps.push(
      () => mesh.close(),
      () => agents.stop(),
    );

    const getReady = async (): Promise<void> => {
      await agents.start(count, mesh);
      print(`ready: ${plural(count, "agent")} on ${server}, with credentials and logs in ${dir}`);
      if (demo && count > 0) await runDemo(mesh, dir);
    };
    await Promise.race([getReady(), untilAborted(signal)]);
    await untilAborted(signal);
  } finally {
    for (const cleanUp of cleanUps.toReversed()) await cleanUp();
  }
}

/** The port is settled first, because the credentials and the join tokens carry it. */
async function freePort(port: number): Promise<number> {
  const probe = createServer().listen(port, host);
  try {
    await once(probe, "listening");
  } catch (cause) {
    throw new MusterError(
      "FAILED_PRECONDITION",
      `cannot listen on ${host}:${port}: ${reasonOf(cause)}; choose another --port`,
      { cause },
    );
  }
  const bound = (probe.address() as AddressInfo).port;
  await once(probe.close(), "close");
  return bound;
}
