import { isJsonObject } from "@muster/base";
import type { JobEvent, ResultStatus } from "@muster/client";
import { type JobEvent as EventMessage, fromRunStatus, fromValue } from "@muster/protocol";

export interface Ending {
  readonly status: ResultStatus;
  readonly exitCode?: number | undefined;
  readonly error?: string | undefined;
  readonly truncated?: true | undefined;
  /** Those fields of its value, if it has them. */
  readonly changed?: unknown;
  readonly run?: unknown;
}

/** All that one reader was told about a run, repeats included. */
export interface Account {
  starts: number;
  stdout: string;
  stderr: string;
  readonly results: Ending[];
}

/** A job's accounts, by member. */
export class Accounts {
  readonly #accounts = new Map<string, Account>();

  of(member: string): Account {
    const account = this.#accounts.get(member) ?? { starts: 0, stdout: "", stderr: "", results: [] };
    this.#accounts.set(member, account);
    return account;
  }

  /** Notes an event from the client library. */
  addEvent(event: JobEvent): void {
    if (event.type === "started") this.of(event.agent).starts++;
    if (event.type === "output") this.of(event.agent)[event.stream] += event.data;
    if (event.type === "result") {
      const { agent, status, exitCode, error, truncated, value } = event.result;
      this.of(agent).results.push({ status, exitCode, error, truncated, ...fieldsOf(value) });
    }
  }

  /** Notes an event as it is on the wire. The library drops repeats, and so would hide a result that is stored twice. */
  addMessage({ agent, started, output, result }: EventMessage): void {
    const account = this.of(agent);
    if (started) account.starts++;
    account.stdout += output?.stdout ?? output?.stdoutBytes ?? "";
    account.stderr += output?.stderr ?? output?.stderrBytes ?? "";
    if (result) {
      const status = fromRunStatus(result.status) as ResultStatus;
      const { exitCode, error, truncated, value } = result;
      const fields = fieldsOf(value ? fromValue(value) : undefined);
      account.results.push({
        status,
        exitCode,
        error: error || undefined,
        truncated: truncated || undefined,
        ...fields,
      });
    }
  }
}

function fieldsOf(value: unknown): Pick<Ending, "changed" | "run"> {
  return isJsonObject(value) ? { changed: value.changed, run: value.run } : {};
}
