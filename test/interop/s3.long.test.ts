import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import {
  CreateBucketCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
import { sha256Of } from "@muster/transfer";
import { afterAll, describe, expect, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { damagedContents, type Store } from "../support/damaged-contents.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { startRedis, startS3 } from "../support/servers.ts";

await uses("python3", "seaweedfs");

const Bucket = "files";
let s3: S3Client;
let s3Url: string;

/** The link from the file service to S3. The answer to a path that matches `slow` stops short until it is released. */
let slow: string | undefined;
let healthChecks = 0;
const held: (() => void)[] = [];
const link = createServer((request, response) => {
  const { url = "", method, headers } = request;
  const onward = forward(s3Url + url, { method, headers }, async (answer) => {
    response.writeHead(answer.statusCode, answer.headers);
    healthChecks += Number(url.includes("/format"));
    if (!slow || !url.match(slow)) return void answer.pipe(response);
    const body = Buffer.concat(await answer.toArray());
    response.write(body.subarray(0, 1));
    held.push(() => response.end(body.subarray(1)));
  });
  request.pipe(onward).on("error", () => response.destroy());
});
await once(link.listen({ port: 0, host: "127.0.0.1", backlog: 2000 }), "listening");
afterAll(() => void link.close());

const mesh = sharedMesh({
  agents: ["a"],
  serve: ["--s3", `s3://${Bucket}`],
  async layOut(mesh) {
    [mesh.redis, mesh.env] = await Promise.all([startRedis(mesh, "redis"), startS3(mesh)]);
    s3Url = mesh.env.AWS_ENDPOINT_URL;
    mesh.env.AWS_ENDPOINT_URL = `http://127.0.0.1:${(link.address() as AddressInfo).port}`;
    const credentials = { accessKeyId: "key", secretAccessKey: "secret" };
    s3 = new S3Client({ endpoint: s3Url, region: "us-east-1", forcePathStyle: true, credentials });
    await until("a bucket", () => s3.send(new CreateBucketCommand({ Bucket })));
    await mesh.startService("all");
  },
});

const at = (sha256: string) => ({ Bucket, Key: `contents/${sha256.slice(0, 2)}/${sha256}` });

const bucket: Store = {
  async list() {
    const { Contents = [] } = await s3.send(new ListObjectsV2Command({ Bucket, Prefix: "contents/" }));
    return Contents.map(({ Key }) => Key.slice(-64));
  },
  read: async (sha256) => Buffer.concat(await (await s3.send(new GetObjectCommand(at(sha256)))).Body.toArray()),
  async write(sha256, Body) {
    await s3.send(Body ? new PutObjectCommand({ ...at(sha256), Body }) : new DeleteObjectCommand(at(sha256)));
  },
};

describe("in a bucket", () => damagedContents(mesh, () => bucket));

test("a finished job's large output moves to the bucket, and reads back from there", async () => {
  const { job, stdout } = await only(sh(mesh(), "a", "seq 300000"));
  const isInRedis = () => mesh().redis.call("EXISTS", `muster:{job-result}:job:${job}:payloads`);
  await until("the output to move", async () => !(await isInRedis()));
  const { Contents = [] } = await s3.send(new ListObjectsV2Command({ Bucket, Prefix: "output/" }));
  expect(Contents.reduce((bytes, { Size }) => bytes + Size, 0)).toBeGreaterThan(stdout.length);
  expect((await only(mesh().client.watch(job))).stdout === stdout).toBe(true);
});

test("1,000 slow downloads at once all finish, and hold up neither a push nor the check of health", async () => {
  const [source, content] = [join(mesh().root, "slow"), randomBytes(2000)];
  writeFileSync(source, content);
  const pull = mesh().client.pull("a", source, join(mesh().root, "pulled"));
  await only(pull);
  const { job } = await dial(mesh(), asAdmin(mesh()))
    .stub("JobResultService")
    .GetJob({ jobId: await pull.id });
  const [sha256, delivery] = [sha256Of(content), { grantId: job.grantId, memberId: "a" }];

  slow = `/deliveries/.*${sha256}`;
  const files = dial(mesh(), asAdmin(mesh())).stub("FileService");
  async function download(offset: number): Promise<boolean> {
    const pieces = [];
    for await (const { data } of files.Fetch({ sha256, delivery, offset, length: 10 })) pieces.push(data);
    return Buffer.concat(pieces).equals(content.subarray(offset, offset + 10));
  }
  // In waves: on a busy machine, one burst keeps the service from hearing Redis in time. Agents would just try again.
  const downloads = [];
  while (downloads.length < 1000) {
    for (let i = 0; i < 50; i++) downloads.push(download(downloads.length));
    await Promise.race([Promise.all(downloads), until("them to have begun", () => held.length >= downloads.length)]);
  }

  expect((await only(mesh().client.push("a", source, join(mesh().root, "copy")))).status).toBe("succeeded");
  const before = healthChecks;
  await until("a check of health", () => healthChecks > before);
  expect(await mesh().muster("status")).toMatchObject({ code: 0 });
  slow = undefined;
  for (const release of held) release();
  expect(await Promise.all(downloads)).not.toContain(false);
});
