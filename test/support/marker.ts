import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "./process.ts";
import type { TestMesh } from "./test-mesh.ts";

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
