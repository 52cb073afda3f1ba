import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { lockFile } from "@muster/agent";
import { untilAborted } from "@muster/base";
import { connect } from "@muster/client";
import { MusterError, readJsonFile } from "@muster/protocol";
import { defaultPort, formatAddress, freePort, parseAddress } from "@muster/transport";
import { DevAgents } from "./dev-agents.ts";
import type { DevHost } from "./dev-host.ts";
import { startPrivateRedis } from "./private-redis.ts";

export type { DevHost };

export interface DevOptions {
  readonly dir: string;
  readonly agents: number;
  readonly port?: number;
}

const loopback = "127.0.0.1";

/**
 * Runs a whole mesh until `signal` aborts. Beside what `init` makes, the folder gets `dev/`, with Redis, agents and
 * logs.
 */
export async function runDev(
  { dir, agents: count, port: askedPort }: DevOptions,
  host: DevHost,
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
    // The port is chosen before anything else, because the credentials and the join tokens contain it.
    const port = await freePort({ host: loopback, port: askedPort ?? lastPort }, "; choose another --port");
    const address = { host: loopback, port };
    const server = formatAddress(address);
    await host.initMesh(address);

    const redis = await startPrivateRedis(join(devDir, "redis"), host.warn, signal);
    cleanUps.push(redis.stop);
    cleanUps.push(await host.startServices({ server, redisUrl: redis.url, logPath: join(devDir, "services.log") }));

    // The environment may point at another mesh, so the settings are read from the folder.
    const { ca, token } = readJsonFile(clientFile);
    const mesh = await connect({ server, ca: String(ca), token: String(token) });
    const agents = new DevAgents(join(devDir, "agents"), server, host);
    cleanUps.push(
      () => mesh.close(),
      () => agents.stop(),
    );

    const getReady = async (): Promise<void> => {
      await agents.start(count, mesh);
      await host.onReady(mesh, server);
    };
    await Promise.race([getReady(), untilAborted(signal)]);
    await untilAborted(signal);
  } finally {
    for (const cleanUp of cleanUps.toReversed()) await cleanUp();
  }
}
