import type { JobHandle, Result, RunOptions } from "@muster/client";
import { afterAll, beforeAll } from "vitest";
import { until } from "./process.ts";
import { TestMesh, type TestMeshOptions } from "./test-mesh.ts";

export { Marker } from "./marker.ts";

/** One mesh for the tests of a file. The function that this returns gives it. */
export function sharedMesh(options: TestMeshOptions): () => TestMesh {
  let mesh: TestMesh;
  beforeAll(async () => {
    mesh = await TestMesh.start(options);
  });
  afterAll(() => mesh?.stop());
  return () => mesh;
}

export function sh(mesh: TestMesh, target: string, script: string, options: RunOptions = {}): JobHandle {
  return mesh.client.run(target, "cmd.run", { ...options, args: [script] });
}

/** The result of a job that must have exactly one. */
export async function only(job: JobHandle): Promise<Result> {
  const results: Result[] = [];
  for await (const result of job) results.push(result);
  if (results.length !== 1 || !results[0]) throw new Error(`expected one result: ${JSON.stringify(results)}`);
  return results[0];
}

export async function statuses(job: JobHandle): Promise<Record<string, string>> {
  return Object.fromEntries((await job.results()).map(({ agent, status }) => [agent, status]));
}

export function untilRun(mesh: TestMesh, jobId: string, agent: string, status: string): Promise<unknown> {
  return until(`${agent} to be ${status}`, async () =>
    (await mesh.client.runs(jobId)).some((run) => run.agent === agent && run.status === status),
  );
}
