import { isJsonObject } from "@muster/base";
import type { JobEvent, ResultStatus } from "@muster/client";
import { type JobEvent as EventMessage, fromRunStatus, fromValue } from "@muster/protocol";

export interface ObservedResult {
  readonly status: ResultStatus;
  readonly exitCode?: number | undefined;
  readonly error?: string | undefined;
  readonly truncated?: true | undefined;
  /** `changed` and `run` are fields of the run's value, if it has them. */
  readonly changed?: unknown;
  readonly run?: unknown;
}

/** All that one reader was told about a run, repeats included. */
export interface Observation {
  starts: number;
  stdout: string;
  stderr: string;
  readonly results: ObservedResult[];
}

/** A job's observations, by member. */
export class Observations {
  readonly #observations = new Map<string, Observation>();

  of(member: string): Observation {
    const observation = this.#observations.get(member) ?? { starts: 0, stdout: "", stderr: "", results: [] };
    this.#observations.set(member, observation);
    return observation;
  }

  /** Records an event from the client library. */
  addEvent(event: JobEvent): void {
    if (event.type === "started") this.of(event.agent).starts++;
    if (event.type === "output") this.of(event.agent)[event.stream] += event.data;
    if (event.type === "result") {
      const { agent, status, exitCode, error, truncated, value } = event.result;
      this.of(agent).results.push({ status, exitCode, error, truncated, ...fieldsOf(value) });
    }
  }

  /**
   * Records an event as it is on the wire. The library drops repeats, and so would hide a result that is stored twice.
   */
  addMessage({ agent, started, output, result }: EventMessage): void {
    const observation = this.of(agent);
    if (started) observation.starts++;
    observation.stdout += output?.stdout ?? output?.stdoutBytes ?? "";
    observation.stderr += output?.stderr ?? output?.stderrBytes ?? "";
    if (result) {
      const status = fromRunStatus(result.status) as ResultStatus;
      const { exitCode, error, truncated, value } = result;
      const fields = fieldsOf(value ? fromValue(value) : undefined);
      observation.results.push({
        status,
        exitCode,
        error: error || undefined,
        truncated: truncated || undefined,
        ...fields,
      });
    }
  }
}

function fieldsOf(value: unknown): Pick<ObservedResult, "changed" | "run"> {
  return isJsonObject(value) ? { changed: value.changed, run: value.run } : {};
}
