import { copyFile, mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { Mesh, Result } from "@muster/client";
import { checkName, excerpt, formatBytes, hasCode, type JsonObject, limits, MusterError } from "@muster/protocol";
import type { Frame } from "./frames.ts";
import { type Asker, MemberJobs } from "./member-jobs.ts";
import { type Bundle, Payloads } from "./payloads.ts";

interface Common {
  readonly member: string;
  readonly user: string | null;
  /** The task's name. */
  readonly title: string;
}

/** The body is the program's input. */
interface Command extends Common {
  readonly op: "command";
  readonly argv: string[];
}

/** The body is the payload's zip, in base64. */
interface ModuleCall extends Common {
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

/** Up to this, bytes travel in the job's arguments, which are sealed. More are uploaded. */
const largestInlineBytes = limits.argumentBytes / 2;

const homeKeptMs = 60_000;

/** Asks the plugin to run the task as it would over ssh. Nothing has run. */
const declined: Frame = { head: { declined: true } };

/** Makes a sensitive job of each thing that the connection plugin asks of a member. */
export class Tasks {
  readonly #mesh: Mesh;
  readonly #payloads = new Payloads();
  readonly #homes = new Map<string, { readonly answer: Frame; readonly since: number }>();
  readonly #uploads = new Map<string, Promise<string>>();

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
  }

  async perform(request: TaskRequest, body: Buffer, asker: Asker): Promise<Frame> {
    checkName("the member's id", request.member);
    const { member, user, title } = request;
    const job = new MemberJobs(this.#mesh, member, { user: user ?? undefined, title: excerpt(title, 200) }, asker);
    switch (request.op) {
      case "command":
        return this.#command(job, request, body);
      case "module":
        return this.#module(job, request, body);
      case "put":
        return this.#put(job, request);
      case "fetch":
        return fetch(job, request);
      case "reset":
        // It fails on an agent, which has no connection to reset and sees changed accounts by itself.
        await job.run("context.reset", {});
        return { head: { done: true } };
    }
  }

  async #command(job: MemberJobs, { member, user, argv }: Command, input: Buffer): Promise<Frame> {
    // Ansible asks this in every task that copies a file.
    const key = argv.at(-1) === "echo ~" && `${member} ${user}`;
    const known = key && this.#homes.get(key);
    if (known && performance.now() - known.since < homeKeptMs) return known.answer;
    const result = await job.run("playbook.command", { args: argv, ...(await this.#input(input)) });
    const answer = endingOf(result);
    if (key && result.status === "succeeded") this.#homes.set(key, { answer, since: performance.now() });
    return answer;
  }

  async #module(job: MemberJobs, request: ModuleCall, zip: Buffer): Promise<Frame> {
    const { entry, params, profile, python, env, ansibleFolder } = request;
    const bundles = this.#payloads.bundlesOf(zip, ansibleFolder);
    if (bundles === undefined) return declined;
    const attempt = async (): Promise<Result> => {
      const hashes = await Promise.all(bundles.map((bundle) => this.#uploadOnce(bundle)));
      const { kwargs, files } = await this.#input(Buffer.from(params));
      const call = { args: [entry, ...python], kwargs: { ...kwargs, bundles: hashes, profile } };
      return job.run("playbook.module", { ...call, env, files: [...hashes, ...files] });
    };
    const result = await attempt().catch((error: unknown) => {
      // The job was refused: the mesh may have dropped a bundle that had not been used for long.
      if (!hasCode(error, "FAILED_PRECONDITION")) throw error;
      this.#uploads.clear();
      return attempt();
    });
    const neverStarted = result.exitCode === undefined && /there is no Python/.test(result.error ?? "");
    return neverStarted ? declined : endingOf(result);
  }

  async #put(job: MemberJobs, { local, remote, mode }: Transfer): Promise<Frame> {
    const how: JsonObject = mode ? { mode } : {};
    if ((await stat(local)).size <= largestInlineBytes) {
      const kwargs = { content: await readFile(local, "base64"), base64: true, ...how };
      return done(await job.run("file.write", { args: [remote], kwargs }));
    }
    const sha256 = await this.#mesh.upload(local);
    return done(await job.run("file.write", { args: [remote], kwargs: { sha256, ...how }, files: [sha256] }));
  }

  async #input(bytes: Buffer): Promise<{ kwargs: JsonObject; files: string[] }> {
    if (bytes.length <= largestInlineBytes) return { kwargs: { base64: bytes.toString("base64") }, files: [] };
    const sha256 = await this.#mesh.upload(bytes);
    return { kwargs: { sha256 }, files: [sha256] };
  }

  #uploadOnce({ sha256, bytes }: Bundle): Promise<string> {
    const known = this.#uploads.get(sha256);
    if (known) return known;
    const upload = this.#mesh.upload(bytes);
    this.#uploads.set(sha256, upload);
    upload.catch(() => this.#uploads.delete(sha256));
    return upload;
  }
}

async function fetch(job: MemberJobs, { local, remote }: Transfer): Promise<Frame> {
  // A result is sealed, and the file service is not. If the file is too large for one, or unreadable, pull takes over.
  const { value } = await job.run("file.read", { args: [remote], kwargs: { base64: true } });
  if (typeof value === "string") {
    await writeFile(local, value, "base64");
    return { head: { done: true } };
  }
  const folder = await mkdtemp(join(tmpdir(), "muster-fetch-"));
  try {
    const answer = done(await job.pull(remote, folder));
    await copyFile(join(folder, job.member, basename(remote)), local);
    return answer;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function done({ status, error }: Result): Frame {
  if (status !== "succeeded") throw new MusterError("ABORTED", error ?? `the run ${status}`);
  return { head: { done: true } };
}

/** As ssh would tell it: an exit code, and in the body the output and then the errors. */
function endingOf(result: Result): Frame {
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
