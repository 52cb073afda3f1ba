import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CreateBucketCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { connect } from "@muster/client";
import { type ServiceName, serviceNames, smallestOfferBytes } from "@muster/protocol";
import { describe, expect, onTestFinished, test } from "vitest";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { freePort } from "../support/network.ts";
import { type Process, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import type { RedisServer } from "../support/redis-server.ts";
import {
  outsideCertificate,
  startCluster,
  startHaproxy,
  startRedis,
  startS3,
  startSentinel,
} from "../support/servers.ts";
import { TestMesh } from "../support/test-mesh.ts";

await uses("haproxy", "seaweedfs");

describe("two replicas of each service behind haproxy, on Sentinel and S3", () => {
  const agents = ["a", "b", "c", "d"];
  const replicas: { name: ServiceName; port: number; process: Process }[] = [];
  let redis: { url: string; servers: RedisServer[] };
  let s3: S3Client;

  async function startReplica(mesh: TestMesh, name: ServiceName, port: number): Promise<Process> {
    const peers = serviceNames.flatMap((peer) => [`--${peer}-address`, `127.0.0.1:${mesh.ports[peer]}`]);
    const stores = ["--redis", redis.url, "--s3", "s3://files/mesh"];
    const process = mesh.spawn("serve", name, "--listen", `127.0.0.1:${port}`, "--drain", "1s", ...stores, ...peers);
    await process.prints(/"listening"/);
    return process;
  }

  const mesh = sharedMesh({
    agents,
    async layOut(mesh) {
      [redis, mesh.env] = await Promise.all([startSentinel(mesh), startS3(mesh)]);
      const credentials = { accessKeyId: "key", secretAccessKey: "secret" };
      s3 = new S3Client({
        endpoint: mesh.env.AWS_ENDPOINT_URL,
        region: "us-east-1",
        forcePathStyle: true,
        credentials,
      });
      await until("a bucket", () => s3.send(new CreateBucketCommand({ Bucket: "files" })));
      const routes = new Map<number, number[]>();
      for (const name of serviceNames) routes.set(mesh.ports[name], [await freePort(), await freePort()]);
      await startHaproxy(mesh, routes);
      const places = serviceNames.flatMap((name) =>
        (routes.get(mesh.ports[name]) ?? []).map((port) => ({ name, port })),
      );
      await Promise.all(
        places.map(async ({ name, port }) =>
          replicas.push({ name, port, process: await startReplica(mesh, name, port) }),
        ),
      );
    },
  });

  /** Publishes job after job while `trouble` goes on, and then accounts for every run. */
  async function underLoad(trouble: (moreJobs: () => Promise<unknown>) => Promise<void>): Promise<void> {
    const client = await connect({ dir: mesh().dir, retryMs: 60_000 });
    onTestFinished(() => client.close());
    const ran = new Marker(mesh());
    const seen: string[] = [];
    const ids: string[] = [];
    let isOver = false;
    const publishing = [1, 2].map(async () => {
      while (!isOver) {
        const job = client.run("*", "cmd.run", {
          args: [`${ran.add("$MUSTER_JOB_ID $MUSTER_MEMBER_ID")}; sleep 0.3; echo done`],
        });
        for (const { job: id, agent, status, stdout } of await job.results())
          seen.push(`${id} ${agent} ${status} ${stdout}`);
        ids.push(await job.id);
      }
    });
    const moreJobs = (count = ids.length + 2) =>
      Promise.race([until("more jobs", () => ids.length >= count), ...publishing]);
    try {
      await moreJobs();
      await trouble(moreJobs);
      await moreJobs();
    } finally {
      isOver = true;
    }
    await Promise.all(publishing);
    const runs = ids.flatMap((id) => agents.map((agent) => `${id} ${agent}`)).sort();
    expect(ran.lines.sort()).toEqual(runs);
    expect(seen.sort()).toEqual(runs.map((run) => `${run} succeeded done\n`));
    for (const id of ids) expect((await client.job(id)).state).toBe("succeeded");
  }

  test("agents are spread over the publishers, and revoking a token ends its streams on both", async () => {
    const publishers = replicas.filter(({ name }) => name === "publisher");
    for (const { process } of publishers) expect(process.stderr).toContain("an agent connected");
    const token = await mesh().client.tokens.createApi({ name: "brief", role: "viewer" });
    const watches = await Promise.all(
      publishers.map(async ({ port }) => {
        const client = await connect({ dir: mesh().dir, token, server: `127.0.0.1:${port}` });
        onTestFinished(() => client.close());
        const watch = client.changes.jobs();
        await watch.next();
        const drain = async (): Promise<never> => watch.next().then(drain);
        return { end: drain().catch((error) => error.code) };
      }),
    );
    await mesh().client.tokens.revoke("brief");
    expect(await Promise.all(watches.map(({ end }) => end))).toEqual(["UNAUTHENTICATED", "UNAUTHENTICATED"]);
  });

  test("files go through S3, and no replica keeps them", async () => {
    const source = join(mesh().root, "source");
    mkdirSync(source);
    writeFileSync(join(source, "large"), randomBytes(9_000_000));
    for (const name of ["small", "empty"]) writeFileSync(join(source, name), name === "small" ? "text" : "");
    expect((await only(mesh().client.push("a", source, join(mesh().root, "pushed")))).status).toBe("succeeded");
    expect((await only(mesh().client.pull("b", join(mesh().root, "pushed"), join(mesh().root, "pulled")))).status).toBe(
      "succeeded",
    );
    for (const name of readdirSync(source)) {
      expect(readFileSync(join(mesh().root, "pulled/b/pushed", name)).equals(readFileSync(join(source, name)))).toBe(
        true,
      );
    }
    const { Contents = [] } = await s3.send(new ListObjectsV2Command({ Bucket: "files" }));
    expect(Contents.filter(({ Size }) => Size === 9_000_000).map(({ Key }) => Key?.split("/")[1])).toEqual([
      "contents",
      "deliveries",
    ]);
    expect(
      readdirSync(join(mesh().dir, "file"), { recursive: true }).filter((name) => /[0-9a-f]{64}/.test(String(name))),
    ).toEqual([]);
  });

  test("a large file reaches one member and comes back, wherever the balancer puts their connections", async () => {
    const [source, content] = [join(mesh().root, "large"), Buffer.alloc(smallestOfferBytes, randomBytes(16))];
    writeFileSync(source, content);
    const copies = await Promise.all(
      agents.slice(0, 2).map(async (id) => {
        await only(mesh().client.push(id, source, `${source}-${id}`));
        return (await only(mesh().client.pull(id, `${source}-${id}`, join(mesh().root, "large-copies")))).value.path;
      }),
    );
    expect(copies.map((path) => readFileSync(path).equals(content))).toEqual([true, true]);
  });

  test("a bucket in a newer format is refused", async () => {
    await s3.send(new PutObjectCommand({ Bucket: "files", Key: "newer/format", Body: "2\n" }));
    const { code, stderr } = await mesh().muster("serve", "file", "--redis", redis.url, "--s3", "s3://files/newer");
    expect([code, stderr]).toEqual([3, expect.stringMatching(/s3:\/\/files\/newer.*format "2"/)]);
  });

  test(
    "a rolling restart of everything loses no result",
    () =>
      underLoad(async (moreJobs) => {
        for (const replica of replicas) {
          expect((await replica.process.stop()).code).toBe(0);
          replica.process = await startReplica(mesh(), replica.name, replica.port);
        }
        await moreJobs();
        for (const id of agents.slice(0, 2)) {
          await mesh().agents.get(id)?.stop();
          await mesh().startAgent(id);
        }
      }),
    240_000,
  );

  test(
    "the promises hold through a failover, though the replicas were behind",
    () =>
      underLoad(async () => {
        const [master, ...others] = redis.servers;
        // Cut off from its replicas, the master goes on taking writes that the next will never see.
        await master.call("ACL", "SETUSER", "default", "-psync", "-sync");
        await master.call("CLIENT", "KILL", "TYPE", "replica");
        await until("a write to wait in vain", () => mesh().logs.includes("replicas that keep up"));
        await master.process.stop("SIGKILL");
        await until("a new master", async () =>
          (await Promise.all(others.map((each) => each.call("ROLE")))).some(([role]) => role === "master"),
        );
      }),
    240_000,
  );
});

async function expectWorking(serve: (mesh: TestMesh) => Promise<string[]>): Promise<TestMesh> {
  const layOut = async (mesh: TestMesh) =>
    mesh.spawn("serve", "--listen", mesh.address, ...(await serve(mesh))).prints(/"publisher".*"listening"/);
  const mesh = await TestMesh.start({ agents: ["a"], layOut });
  onTestFinished(() => mesh.stop());
  writeFileSync(join(mesh.root, "script"), "#!/bin/sh\necho 42");
  expect((await only(mesh.client.run("a", "cmd.script", { args: [join(mesh.root, "script")] }))).stdout).toBe("42\n");
  expect((await only(sh(mesh, "a", "echo one; sleep 0.2; echo two"))).stdout).toBe("one\ntwo\n");
  return mesh;
}

test("Redis with a password and TLS", async () => {
  let url = "";
  const mesh = await expectWorking(async (mesh) => {
    const { ca, cert, key } = await outsideCertificate(mesh);
    const tls = { "tls-cert-file": cert, "tls-key-file": key, "tls-auth-clients": "no", requirepass: "p@ss word" };
    url = `rediss://127.0.0.1:${(await startRedis(mesh, "tls", (port) => ({ port: 0, "tls-port": port, ...tls }))).port}`;
    writeFileSync(join(mesh.root, "password"), "\ufeffp@ss word\r\n");
    return ["--redis", url, "--redis-ca-file", ca, "--redis-password-file", join(mesh.root, "password")];
  });
  await mesh.spawn("serve", "context", "--redis", url).prints(/cannot reach Redis.*certificate/);
  expect(mesh.logs).not.toContain("p@ss");
});

test("Redis Cluster, where each service has a shard", async () => {
  let servers: RedisServer[] = [];
  await expectWorking(async (mesh) => {
    const cluster = await startCluster(mesh);
    servers = cluster.servers;
    return ["--redis", cluster.url];
  });
  const sizes = await Promise.all(servers.map((server) => server.call("DBSIZE")));
  expect(sizes.filter(Boolean).length).toBeGreaterThan(1);
});
