import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { emptySpec } from "@muster/protocol";
import { RedisConnection } from "@muster/runtime";
import { pino } from "pino";
import { JobStore } from "../services/job-result/src/job-store.ts";
import { PayloadCipher } from "../services/job-result/src/payload-cipher.ts";
import { storeFormat } from "../services/job-result/src/stored.ts";
import type { TestMesh } from "../test/support/test-mesh.ts";

export const hex = (bytes: number): string => randomBytes(bytes).toString("hex");

export async function inBatches(count: number, make: (i: number) => Promise<unknown>, size = 500): Promise<void> {
  for (let from = 0; from < count; from += size) {
    await Promise.all(Array.from({ length: Math.min(size, count - from) }, (_, i) => make(from + i)));
  }
}

/** Puts finished jobs in a mesh's Redis with the service's own code. Their members are all away. */
export async function addOldJobs(
  mesh: TestMesh,
  count: number,
  { members, labels }: { readonly members: readonly string[]; readonly labels?: Record<string, string> },
): Promise<void> {
  const redis = new RedisConnection({ url: mesh.redis.url }, "job-result", pino({ enabled: false }));
  await redis.open(storeFormat);
  const store = new JobStore(redis, PayloadCipher.read(join(mesh.dir, "job-result/data.key")));
  const call = { ...emptySpec().invocation, function: "test.ping" };
  const job = { digest: "", owner: "o", publisher: "o", target: "*", function: call.function, preview: "", labels };
  const refs = members.map((id) => ({ id, uid: hex(12), online: false, hops: [], gatewayUids: [] }));
  const create = () =>
    store.create({ job: { ...job, id: hex(10), sensitive: false }, target: "*", invocation: call, members: refs });
  await inBatches(count, create, Math.ceil(500 / members.length)).finally(() => redis.close());
}
