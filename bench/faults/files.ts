import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { PlannedJob } from "./plan.ts";

export type Copy = "absent" | "whole" | "damaged";

/** The files of the pushes and pulls. Each job has one, whose bytes come from its number. */
export class Files {
  readonly pulledDir: string;
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
    this.pulledDir = join(dir, "pulled");
    for (const name of ["sources", "pushed"]) mkdirSync(join(dir, name), { recursive: true });
  }

  /** Returns its path. */
  writeSource(job: PlannedJob): string {
    const path = join(this.#dir, "sources", String(job.number));
    writeFileSync(path, contentOf(job));
    return path;
  }

  destinationOf({ kind, number, members: [member = ""] }: PlannedJob): string {
    return kind === "push" ? join(this.#dir, "pushed", String(number)) : join(this.pulledDir, member, String(number));
  }

  copyOf(job: PlannedJob): Copy {
    const path = this.destinationOf(job);
    if (!existsSync(path)) return "absent";
    return readFileSync(path).equals(contentOf(job)) ? "whole" : "damaged";
  }
}

function contentOf({ number, fileBytes }: PlannedJob): Buffer {
  return createHash("shake256", { outputLength: fileBytes }).update(String(number)).digest();
}
