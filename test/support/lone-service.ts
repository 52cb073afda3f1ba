import { rmSync } from "node:fs";
import { join } from "node:path";
import { initMesh } from "@muster/context";
import type { ServiceName } from "@muster/protocol";
import { Authenticator, readIdentity, Server } from "@muster/runtime";
import { Channel, formatAddress } from "@muster/transport";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { scratchDir } from "./muster.ts";

/** Serves these handlers as job-result would, in this process and over real TLS. Every token is an administrator's. */
export async function serveAlone(handlers: object) {
  const dir = scratchDir();
  await initMesh({ dir, address: { host: "127.0.0.1", port: 1 }, hosts: [] });
  const identity = readIdentity(join(dir, "job-result"));
  const logged: string[] = [];
  const server = new Server({
    name: "job-result",
    identity,
    apis: { JobResultService: handlers },
    authenticator: new Authenticator(async () => ({ uid: "u", name: "n", role: "ROLE_ADMIN" })),
    maxRequestBytes: 1024,
    log: pino({}, { write: (line) => logged.push(line) }),
  });
  const address = formatAddress(await server.listen({ host: "127.0.0.1", port: 0 }));
  onTestFinished(async () => {
    await server.close(0);
    rmSync(dir, { recursive: true });
  });
  const dial = (credential: object): Channel => {
    const channel = new Channel({ address, service: "job-result", ca: identity.ca, ...credential });
    onTestFinished(() => channel.close());
    return channel;
  };
  const dialAs = (service: ServiceName): Channel => dial({ identity: readIdentity(join(dir, service)) });
  return { server, logged, address, identity, dialAs, jobs: dial({ token: "t" }).stub("JobResultService") };
}
