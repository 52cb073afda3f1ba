import { excerpt, isJsonObject } from "@muster/base";
import {
  fromResultReason,
  fromRunStatus,
  fromValue,
  inferReason,
  limits,
  type ResultStatus,
  type RunOutput,
  type RunResult,
} from "@muster/protocol";
import type { Report, StepOutput } from "@muster/runbook";

/** Makes a report of one run's events. It keeps only the output that later steps read. */
export class RunReader {
  readonly #needed: readonly (keyof StepOutput)[];
  /** A stream that has passed the limit is gone from here. */
  readonly #streams = new Map<string, Buffer>();

  constructor(needed: readonly (keyof StepOutput)[]) {
    this.#needed = needed;
    for (const name of needed) this.#streams.set(name, Buffer.alloc(0));
  }

  add({ stdout, stderr, stdoutBytes, stderrBytes, offset }: RunOutput): void {
    const name = (stdout ?? stdoutBytes) === undefined ? "stderr" : "stdout";
    const before = this.#streams.get(name);
    if (before === undefined) return;
    const bytes = stdoutBytes ?? stderrBytes ?? Buffer.from(stdout ?? stderr ?? "");
    const after = Buffer.concat([before, bytes.subarray(Math.max(0, before.length - offset))]);
    if (after.length > limits.stepOutputBytes) this.#streams.delete(name);
    else this.#streams.set(name, after);
  }

  /** A sensitive run's error may hold a secret. A withheld run has no output left. */
  report(given: RunResult, job: { sensitive: boolean; withheld: boolean }): Pick<Report, "result" | "output"> {
    const { exitCode, error, truncated } = given;
    const status = fromRunStatus(given.status) as ResultStatus;
    const value = given.value ? fromValue(given.value) : given.valueJson ? JSON.parse(given.valueJson) : null;
    const result = {
      status,
      reason: fromResultReason(given.reason) ?? inferReason(status, exitCode),
      exitCode,
      changed: isJsonObject(value) && typeof value.changed === "boolean" ? value.changed : undefined,
      error: job.sensitive || error === "" ? undefined : excerpt(error, limits.stepErrorLength),
    };
    if (this.#needed.length === 0 || job.withheld) return { result };
    const partOf = (name: keyof StepOutput): unknown => {
      if (name === "value") return JSON.stringify(value).length > limits.stepOutputBytes ? undefined : value;
      return truncated ? undefined : this.#streams.get(name)?.toString();
    };
    return { result, output: Object.fromEntries(this.#needed.map((name) => [name, partOf(name)])) };
  }
}
