// Other people's servers, on loopback. Each is stopped along with its mesh.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { initMesh } from "@muster/context";
import { freePort } from "./network.ts";
import { Process, until } from "./process.ts";
import { type ProgramName, program } from "./programs.ts";
import { RedisServer } from "./redis-server.ts";
import type { TestMesh } from "./test-mesh.ts";

async function untilListening(port: number): Promise<void> {
  await until(`the port ${port}`, async () => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").finally(() => socket.destroy());
  });
}

/** `args` is given the path of the configuration. */
async function serve(
  mesh: TestMesh,
  name: ProgramName,
  port: number,
  config: string,
  args: (path: string) => string[],
): Promise<Process> {
  const dir = join(mesh.root, `${name}-${port}`);
  mkdirSync(dir);
  writeFileSync(join(dir, "config"), `${config}\n`);
  const server = mesh.track(new Process(await program(name), args(join(dir, "config")), { cwd: dir }));
  await untilListening(port).catch((cause: unknown) =>
    Promise.reject(new Error(server.stdout + server.stderr, { cause })),
  );
  return server;
}

/** A certificate for 127.0.0.1 from a CA that is not the mesh's. */
export async function outsideCertificate(mesh: TestMesh): Promise<{ ca: string; cert: string; key: string }> {
  const dir = join(mesh.root, "outside");
  await initMesh({ dir, address: { host: "127.0.0.1", port: 1 }, hosts: [] });
  return { ca: join(dir, "ca.pem"), cert: join(dir, "publisher/cert.pem"), key: join(dir, "publisher/key.pem") };
}

/** A reverse proxy for WebSockets, set up as the docs say. */
export async function startNginx(mesh: TestMesh, port: number, upstream: number): Promise<Process> {
  const { cert, key } = await outsideCertificate(mesh);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path .;`).join(" ");
  const config = `daemon off; master_process off; pid pid; events {}
    http { access_log off; ${folders}
      server {
        listen 127.0.0.1:${port} ssl; ssl_certificate ${cert}; ssl_certificate_key ${key};
        location /muster {
          proxy_pass http://127.0.0.1:${upstream};
          proxy_http_version 1.1;
          proxy_set_header Upgrade $http_upgrade;
          proxy_set_header Connection upgrade;
        }
        location / { return 404; }
      }
    }`;
  return serve(mesh, "nginx", port, config, (path) => ["-e", "stderr", "-p", join(path, ".."), "-c", path]);
}

/** A forward proxy that wants the login `me:secret`. It logs each CONNECT. */
export function startTinyproxy(mesh: TestMesh, port: number): Promise<Process> {
  return serve(
    mesh,
    "tinyproxy",
    port,
    `Listen 127.0.0.1\nPort ${port}\nBasicAuth me secret\nLogLevel Connect`,
    (path) => ["-d", "-c", path],
  );
}

/** For each port, a TCP load balancer over some others. */
export function startHaproxy(mesh: TestMesh, routes: ReadonlyMap<number, readonly number[]>): Promise<Process> {
  const defaults =
    "global\n maxconn 200\ndefaults\n mode tcp\n balance leastconn\n retries 3\n option redispatch 1\n timeout connect 1s\n timeout client 1m\n timeout server 1m";
  const sections = [...routes].map(([port, backends]) =>
    [`listen p${port}`, `bind 127.0.0.1:${port}`, ...backends.map((each) => `server s${each} 127.0.0.1:${each}`)].join(
      "\n ",
    ),
  );
  return serve(mesh, "haproxy", [...routes.keys()][0] ?? 0, [defaults, ...sections].join("\n"), (path) => [
    "-db",
    "-f",
    path,
  ]);
}

/** Returns the variables with which the AWS SDK finds it. */
export async function startS3(mesh: TestMesh): Promise<NodeJS.ProcessEnv> {
  const parts = ["master", "volume", "filer", "s3"];
  const ports = new Map<string, number>();
  for (const name of parts.flatMap((part) => [`${part}.port`, `${part}.port.grpc`])) ports.set(name, await freePort());
  const identity = {
    name: "muster",
    credentials: [{ accessKey: "key", secretKey: "secret" }],
    actions: ["Admin", "Read", "Write", "List"],
  };
  const port = ports.get("s3.port") ?? 0;
  await serve(mesh, "seaweedfs", port, JSON.stringify({ identities: [identity] }), (path) => [
    ...["server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", `-s3.config=${path}`],
    ...[
      "-master.volumeSizeLimitMB=64",
      "-volume.max=20",
      "-master.telemetry=false",
      "-s3.port.iceberg=0",
      "-s3.localSocket=s3.sock",
      "-filer.localSocket=filer.sock",
    ],
    ...[...ports].map(([name, number]) => `-${name}=${number}`),
  ]);
  return {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`,
    AWS_ACCESS_KEY_ID: "key",
    AWS_SECRET_ACCESS_KEY: "secret",
    AWS_REGION: "us-east-1",
  };
}

export async function startRedis(mesh: TestMesh, name: string, more?: (port: number) => object): Promise<RedisServer> {
  const server = await RedisServer.start(join(mesh.root, name), (port) => ({
    "repl-diskless-sync-delay": 0,
    ...more?.(port),
  }));
  mesh.track(server.process);
  return server;
}

/** A master and two replicas, so that one is left after a failover. */
export async function startSentinel(mesh: TestMesh): Promise<{ url: string; servers: RedisServer[] }> {
  const master = await startRedis(mesh, "master");
  const replicas = await Promise.all(
    [1, 2].map((i) => startRedis(mesh, `replica-${i}`, () => ({ replicaof: ["127.0.0.1", master.port] }))),
  );
  await until(
    "the replicas",
    async () => String(await master.call("INFO", "replication")).match(/state=online/g)?.length === 2,
  );
  const port = await freePort();
  const config = `bind 127.0.0.1\nport ${port}\nsentinel monitor main 127.0.0.1 ${master.port} 1\nsentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000`;
  const sentinel = await serve(mesh, "redis-server", port, config, (path) => [path, "--sentinel"]);
  await sentinel.prints(/\+slave.*\+slave/s);
  return { url: `redis+sentinel://127.0.0.1:${port}/main`, servers: [master, ...replicas] };
}

/** Three masters, each with a third of the slots and a replica. */
export async function startCluster(mesh: TestMesh): Promise<{ url: string; servers: RedisServer[] }> {
  const startNode = async (): Promise<RedisServer & { bus: number }> => {
    const bus = await freePort();
    return Object.assign(
      await startRedis(mesh, `node-${bus}`, () => ({ "cluster-enabled": "yes", "cluster-port": bus })),
      { bus },
    );
  };
  const shards = await Promise.all(
    [0, 1, 2].map(async (i) => ({ i, master: await startNode(), replica: await startNode() })),
  );
  const nodes = shards.flatMap(({ master, replica }) => [master, replica]);
  for (const node of nodes)
    for (const { port, bus } of nodes) await node.call("CLUSTER", "MEET", "127.0.0.1", port, bus);
  const setUp = shards.map(async ({ i, master, replica }) => {
    await master.call("CLUSTER", "ADDSLOTSRANGE", Math.ceil((i * 16_384) / 3), Math.ceil(((i + 1) * 16_384) / 3) - 1);
    await until("a replica", async () =>
      replica.call("CLUSTER", "REPLICATE", String(await master.call("CLUSTER", "MYID"))),
    );
    await until("its first copy", async () =>
      String(await master.call("INFO", "replication")).includes("state=online"),
    );
    await until("the cluster", async () => String(await master.call("CLUSTER", "INFO")).includes("cluster_state:ok"));
    return master;
  });
  const servers = await Promise.all(setUp);
  return { url: `redis+cluster://${servers.map(({ port }) => `127.0.0.1:${port}`)}`, servers };
}
