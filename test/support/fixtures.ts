import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { JobHandle, Result, RunOptions } from "@muster/client";
import { afterAll, beforeAll } from "vitest";
import { until } from "./process.ts";
import { TestMesh, type TestMeshOptions } from "./test-mesh.ts";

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

/** A file through which a test and the commands that it runs keep in step. */
export class Marker {
  readonly path: string;

  constructor(mesh: TestMesh) {
    this.path = join(mesh.root, randomUUID());
  }

  /** Shell that adds a line. */
  add(line = "$MUSTER_MEMBER_ID"): string {
    return `echo "${line}" >> ${this.path}`;
  }

  /** Shell that waits until `open` is called, or until the test has gone. */
  get wait(): string {
    return `until [ -e ${this.path} ] || [ ! -d ${join(this.path, "..")} ]; do sleep 0.05; done`;
  }

  open(): void {
    writeFileSync(this.path, "");
  }

  get lines(): string[] {
    return existsSync(this.path) ? readFileSync(this.path, "utf8").split("\n").filter(Boolean) : [];
  }

  untilLines(count = 1): Promise<string[]> {
    return until(`${count} lines in ${this.path}`, () => (this.lines.length >= count ? this.lines : undefined));
  }
}

export function untilRun(mesh: TestMesh, jobId: string, agent: string, status: string): Promise<unknown> {
  return until(`${agent} to be ${status}`, async () =>
    (await mesh.client.runs(jobId)).some((run) => run.agent === agent && run.status === status),
  );
}
