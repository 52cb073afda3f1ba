import { dirname, resolve } from "node:path";
import {
  notOptions as _,
  guardMethods,
  MusterError,
  type OptionNames,
  type RunbookCallInit,
  type RunbookFile,
  type Runbook as RunbookMessage,
  readRunbookFile,
  runbookProblems,
} from "@muster/protocol";
import { pack } from "@muster/transfer";
import type { Connection } from "../connection.ts";
import { checkFilters, checkText, compact, toIsoTime } from "../fields.ts";
import { prepareScript, Transfer } from "../files.ts";
import { type Governor, publishOnce } from "../publish.ts";
import { askAutomation, tooOld } from "./ask.ts";
import { type ExecutionPlan, toExecution, toPlan } from "./execution.ts";
import { ExecutionHandle } from "./execution-handle.ts";

/** The latest version of a runbook. */
export interface Runbook {
  readonly name: string;
  readonly version: number;
  readonly description: string;
  readonly parameters: readonly {
    readonly name: string;
    readonly type: string;
    readonly description?: string;
    readonly required?: true;
    readonly default?: string;
    readonly choices?: readonly string[];
    readonly pattern?: string;
  }[];
  readonly approvals: number;
  /** That of each stage. */
  readonly targets: readonly string[];
  /** Their ids. */
  readonly steps: readonly string[];
  readonly addedBy: string;
  readonly addedAt: string;
}

export interface RunbookCallOptions {
  /** Give a number such as 1.10 as text, or it loses its 0. */
  readonly parameters?: Readonly<Record<string, string | number | boolean>> | undefined;
  /** A target. Each stage takes only those of its own members that this matches too. */
  readonly limit?: string | undefined;
  /** Run only the steps that can say what they would change, and change nothing. */
  readonly check?: boolean | undefined;
}

export interface RunbookOptions extends RunbookCallOptions {
  /** Makes a retry safe: the same id gives the same execution. */
  readonly requestId?: string | undefined;
}

export const callOptions: OptionNames<RunbookCallOptions> = { parameters: true, limit: true, check: true };

export class Runbooks {
  readonly #connection: Connection;
  readonly #governor: Governor | undefined;

  static {
    guardMethods(
      Runbooks,
      {
        add: [_],
        list: [],
        get: [_],
        remove: [_],
        plan: [_, callOptions],
        run: [_, { ...callOptions, requestId: true }],
      },
      { run: (runbooks, error) => new ExecutionHandle(runbooks.#connection, Promise.reject(error), false) },
    );
  }

  constructor(connection: Connection, governor: Governor | undefined) {
    this.#connection = connection;
    this.#governor = governor;
  }

  /** Stores the runbook in a file as its name's next version, along with the local files that its steps use. */
  async add(path: string): Promise<Runbook> {
    const connection = this.#connection;
    const source = readRunbookFile(path);
    const { problems, files: uses } = await askAutomation(connection, "CheckRunbook", { source });
    if (problems.length > 0) throw runbookProblems(path, problems);
    const transfer = new Transfer(connection, connection.options.signal);
    const files: RunbookFile[] = [];
    for (const use of uses)
      files.push({ ...use, ...(await upload(transfer, resolve(dirname(path), use.path), use.script)) });
    return toRunbook((await connection.automation.AddRunbook({ source, files }, connection.options)).runbook);
  }

  /** Sorted by name. */
  async list(): Promise<Runbook[]> {
    const { automation } = this.#connection;
    const pages = this.#connection.allPages((pageToken, call) => automation.ListRunbooks({ pageToken }, call));
    return (await pages.catch(tooOld)).flatMap(({ runbooks }) => runbooks.map(toRunbook));
  }

  /** With its YAML, and the hash of each of its files. */
  async get(name: string): Promise<Runbook & Pick<ExecutionPlan, "files"> & { readonly source: string }> {
    const { runbook, source, files } = await askAutomation(this.#connection, "GetRunbook", { name });
    return { ...toRunbook(runbook), files: toPlan({ stages: [], files }).files, source };
  }

  /** Its executions go on. */
  async remove(name: string): Promise<void> {
    await this.#connection.automation.RemoveRunbook({ name }, this.#connection.options).catch(tooOld);
  }

  /** Checks a call and the right to make it, and says what would run where. Nothing runs. */
  async plan(name: string, options: RunbookCallOptions = {}): Promise<{ runbook: Runbook; plan: ExecutionPlan }> {
    const { runbook, plan } = await askAutomation(this.#connection, "PlanExecution", { call: toCall(name, options) });
    return { runbook: toRunbook(runbook), plan: toPlan(plan) };
  }

  /** Requests an execution at once. */
  run(name: string, options: RunbookOptions = {}): ExecutionHandle {
    const connection = this.#connection;
    const givenId = options.requestId || this.#governor?.requestIdFor(options.limit ?? "", `runbook ${name}`);
    const start = async (): Promise<string> => {
      const call = toCall(name, options);
      const attempt = async (requestId: string, callOptions: object): Promise<string> =>
        toExecution((await connection.automation.StartExecution({ call, requestId }, callOptions)).execution).id;
      return publishOnce(connection, givenId, attempt, "execution").catch(tooOld);
    };
    return new ExecutionHandle(connection, start(), true);
  }
}

async function upload(
  transfer: Transfer,
  path: string,
  isScript: boolean,
): Promise<Pick<RunbookFile, "sha256" | "contents">> {
  if (isScript) {
    const sha256 = String((await prepareScript(transfer, { args: [path] })).kwargs?.sha256);
    return { sha256, contents: [sha256] };
  }
  const { manifest, contents } = await pack(transfer.local, path, transfer.fileClient);
  return { sha256: manifest, contents };
}

export function toCall(name: string, { parameters = {}, limit, check }: RunbookCallOptions): RunbookCallInit {
  // On the wire an empty limit would mean every member.
  checkFilters({ "runbook's name": name, limit: limit?.trim?.() ?? limit });
  const entries = Object.entries(parameters).map(([key, value]) => {
    if (typeof value !== "number" && typeof value !== "boolean") checkText(`the parameter ${key}`, value);
    return [key, String(value).toWellFormed()];
  });
  return { name, parameters: Object.fromEntries(entries), limit, check };
}

function toRunbook(message: RunbookMessage | null): Runbook {
  if (message === null) throw new MusterError("INTERNAL", "the mesh answered without the runbook");
  const parameters = message.parameters.map(({ name, type, description, required, defaultValue, choices, pattern }) =>
    compact({
      name,
      type,
      description: description || undefined,
      required: required || undefined,
      default: defaultValue,
      choices: choices.length > 0 ? choices : undefined,
      pattern: pattern || undefined,
    }),
  );
  const { name, version, description, approvals, targets, steps, addedBy } = message;
  return {
    name,
    version,
    description,
    parameters,
    approvals,
    targets,
    steps,
    addedBy,
    addedAt: toIsoTime(message.addedAt) ?? "",
  };
}
