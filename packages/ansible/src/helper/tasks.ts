import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { readFile, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { excerpt, formatBytes, type JsonObject } from "@muster/base";
import type { Mesh, Result, StepOptions } from "@muster/client";
import { checkName, hasCode, limits, MusterError } from "@muster/protocol";
import { applyCipher } from "@muster/transfer";
import type { Frame } from "./frames.ts";
import { interruption, MemberJobs, type Worker } from "./member-jobs.ts";
import { OlderAgents } from "./older-agents.ts";
import { Payloads } from "./payloads.ts";
import { outcomeOfTask, type Task } from "./task-failure.ts";
import { inTemporaryFolder, Uploads } from "./uploads.ts";

interface Common {
  readonly member: string;
  readonly user: string | null;
  /** The task's name. */
  readonly title: string;
  /** The id of its play's record, if it has one. */
  readonly play: string | null;
  readonly storesSteps: boolean;
}

interface Program extends Common {
  /** Set under `become`: who logs in, and then reaches `user` with sudo. Empty is the member's own user. */
  readonly sudoFrom: string | null;
}

/** The body is the program's input. */
interface Command extends Program {
  readonly op: "command";
  readonly argv: string[];
}

/** The body is the payload's zip, in base64. */
interface ModuleCall extends Program {
  readonly op: "module";
  readonly entry: string;
  readonly params: string;
  readonly profile: string;
  readonly python: string[];
  readonly env: Record<string, string>;
  readonly ansibleFolder: string;
}

interface Transfer extends Common {
  readonly op: "put" | "fetch";
  readonly local: string;
  readonly remote: string;
  /** For `put`, in octal. */
  readonly mode: string | null;
}

export type TaskRequest = Command | ModuleCall | Transfer | (Common & { readonly op: "reset" });

/** Data up to this size travels in the job's arguments, which are encrypted. Larger data is uploaded. */
const largestInlineBytes = limits.argumentBytes / 2;

/** Asks the plugin to run the task as it would over ssh. Nothing has run. */
const declined: Frame = { head: { declined: true } };

/** Makes a step or a sensitive job of each thing that the connection plugin asks of a member. */
export class Tasks {
  readonly #mesh: Mesh;
  readonly #payloads = new Payloads();
  readonly #agents = new OlderAgents();
  readonly #uploads: Uploads;

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
    this.#uploads = new Uploads(mesh);
  }

  async perform(request: TaskRequest, body: Buffer, worker: Worker): Promise<Frame> {
    checkName("the member's id", request.member);
    const { member, user, title, play, storesSteps } = request;
    const options = { user: user ?? undefined, title: excerpt(title, 200), parent: play ?? undefined, storesSteps };
    const job = new MemberJobs(this.#mesh, member, options, worker);
    switch (request.op) {
      case "command":
        return this.#command(job, request, body);
      case "module":
        return this.#module(job, request, body);
      case "put":
        return this.#put(job, request);
      case "fetch":
        return this.#fetch(job, request);
      case "reset":
        // On an older agent this fails, unless the member is a context. Such an agent sees changed accounts by itself.
        await this.#agents.either(
          job,
          () => job.run("playbook.reset", {}),
          () => job.run("context.reset", {}),
        );
        return { head: { done: true } };
    }
  }

  async #command(job: MemberJobs, request: Command, input: Buffer): Promise<Frame> {
    const result = await this.#run(job, "playbook.command", request, { args: request.argv }, input);
    const probe = (): Promise<Result> =>
      this.#run(job, "playbook.command", request, { args: ["true"] }, Buffer.alloc(0));
    return answerFor(result, { isModule: false, usesSudo: request.sudoFrom !== null, probe });
  }

  async #module(job: MemberJobs, request: ModuleCall, zip: Buffer): Promise<Frame> {
    const { entry, params, profile, python, env, ansibleFolder } = request;
    const bundles = this.#payloads.bundlesOf(zip, ansibleFolder);
    if (bundles === undefined) return declined;
    const attempt = async (name = entry): Promise<Result> => {
      const files = await Promise.all(bundles.map((bundle) => this.#uploads.bundle(bundle)));
      const call = { args: [name, ...python], kwargs: { bundles: files, profile }, env, files };
      return this.#run(job, "playbook.module", request, call, Buffer.from(params));
    };
    const result = await attempt().catch((error: unknown) => {
      // The job was refused: the mesh may have dropped a bundle that had not been used for long.
      if (!hasCode(error, "FAILED_PRECONDITION")) throw error;
      this.#uploads.forgetBundles();
      return attempt();
    });
    return answerFor(result, {
      isModule: true,
      usesSudo: request.sudoFrom !== null,
      probe: () => attempt(absentModule),
    });
  }

  #run(job: MemberJobs, name: string, { sudoFrom }: Program, call: StepOptions, input: Buffer): Promise<Result> {
    const attempt = async (more: JsonObject, upload: () => Promise<{ sha256: string }>): Promise<Result> => {
      const uploaded = input.length > largestInlineBytes ? await upload() : undefined;
      const kwargs = { ...call.kwargs, ...more, ...(uploaded ?? { base64: input.toString("base64") }) };
      return job.run(name, { ...call, kwargs, files: [...(call.files ?? []), ...(uploaded ? [uploaded.sha256] : [])] });
    };
    return this.#agents.either(
      job,
      () =>
        attempt(sudoFrom === null ? { login: true } : { sudo_from: sudoFrom }, () => this.#uploads.encrypted(input)),
      () => attempt({}, () => this.#uploads.plain(input)),
    );
  }

  async #put(job: MemberJobs, { local, remote, mode }: Transfer): Promise<Frame> {
    const how: JsonObject = mode ? { mode } : {};
    if ((await stat(local)).size <= largestInlineBytes) {
      const kwargs = { content: await readFile(local, "base64"), base64: true, ...how };
      return done(await job.run("file.write", { args: [remote], kwargs }));
    }
    const write = (name: string, upload: { sha256: string }): Promise<Result> =>
      job.run(name, { args: [remote], kwargs: { ...upload, ...how }, files: [upload.sha256] });
    const result = await this.#agents.either(
      job,
      async () => write("playbook.put", await this.#uploads.encrypted(local)),
      async () => write("file.write", await this.#uploads.plain(local)),
    );
    return done(result);
  }

  async #fetch(job: MemberJobs, { local, remote }: Transfer): Promise<Frame> {
    // If the file is too large for a result, or unreadable, pull takes over.
    const { value } = await job.run("file.read", { args: [remote], kwargs: { base64: true } });
    if (typeof value === "string") {
      await writeFile(local, value, "base64");
      return { head: { done: true } };
    }
    const pull = (key?: string): Promise<Result> =>
      inTemporaryFolder(async (folder) => {
        const result = await job.pull(remote, folder, key ? { kwargs: { key } } : {});
        if (result.status !== "succeeded") return result;
        const pulled = createReadStream(join(folder, job.member, basename(remote)));
        await writeFile(local, key ? applyCipher(pulled, key) : pulled);
        return result;
      });
    return done(await this.#agents.either(job, () => pull(randomBytes(32).toString("hex")), pull));
  }
}

const absentModule = "muster_no_such_module";

async function answerFor(result: Result, task: Task): Promise<Frame> {
  const outcome = await outcomeOfTask(result, task);
  if (outcome === "interrupted") throw interruption(result);
  return outcome === "declined" ? declined : exitFrameOf(result);
}

function done({ status, error }: Result): Frame {
  if (status !== "succeeded") throw new MusterError("ABORTED", error ?? `the run ${status}`);
  return { head: { done: true } };
}

/** The result as ssh would give it: an exit code, and a body with standard output and then standard error. */
function exitFrameOf(result: Result): Frame {
  if (result.truncated) {
    throw new MusterError(
      "OUT_OF_RANGE",
      `the task printed over ${formatBytes(limits.runOutputBytes)}, or its output was lost`,
    );
  }
  const [stdout, stderr] = (["stdout", "stderr"] as const).map((stream) =>
    result[stream] ? Buffer.from(result[stream]) : Buffer.from(result[`${stream}Base64`] ?? "", "base64"),
  ) as [Buffer, Buffer];
  const why = Buffer.from(result.exitCode === undefined ? `${result.error}\n` : "");
  return {
    head: { exitCode: result.exitCode ?? 126, stdoutBytes: stdout.length },
    body: Buffer.concat([stdout, stderr, why]),
  };
}
