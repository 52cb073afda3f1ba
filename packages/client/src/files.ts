import { basename, join, resolve } from "node:path";
import { cleanScript, isJsonObject, type JsonObject, messageOf } from "@muster/base";
import { checkName, type Delivery, invalid, isOctalMode, MusterError, type OptionNames } from "@muster/protocol";
import {
  checkMayDeleteIn,
  exclusionsOf,
  FileClient,
  gather,
  LocalFiles,
  pack,
  pathOf,
  sha256Of,
  under,
  unpack,
} from "@muster/transfer";
import type { Connection } from "./connection.ts";
import { compact } from "./fields.ts";
import type { Result } from "./job-events.ts";
import { jobOptions, type RunOptions } from "./run-options.ts";

interface TransferOptions extends Omit<RunOptions, "args" | "kwargs" | "files" | "stdin" | "okExitCodes"> {
  /** Give everything its source's mode and numeric owner, whether it is new or not. */
  readonly preserve?: boolean | undefined;
  /**
   * Write into each file itself, as `cp` does, in place of renaming a new one over it. It is for a
   * file that is a mount point, has hard links or lies in a closed folder. A reader may see it half written.
   */
  readonly inPlace?: boolean | undefined;
  /** Told how far this end has come: with the upload of a push, or with one member's files in a pull. */
  readonly onProgress?: ((doneBytes: number, totalBytes: number) => void) | undefined;
}

export interface PushOptions extends TransferOptions {
  /**
   * For every file, such as `"0640"`. Default: a file that is replaced keeps its mode, and a new one gets its source's.
   */
  readonly mode?: string | undefined;
  /** For everything: `"USER"`, `"USER:GROUP"` or `":GROUP"`. Default: what is replaced keeps its owner. */
  readonly owner?: string | undefined;
  /** Delete what the destination folder has and the source does not. No link is followed. */
  readonly delete?: boolean | undefined;
  /** Globs, by rsync's rules, of what to neither copy nor delete: `"*.log"`, `"cache/"`, `"/config/local.yml"`. */
  readonly exclude?: readonly string[] | undefined;
  /** Told of sockets, devices and named pipes, which are left out. */
  readonly onSkipped?: ((paths: readonly string[]) => void) | undefined;
}

/** `kwargs` go to the function `file.pull`. */
export type PullOptions = TransferOptions & Pick<RunOptions, "kwargs">;

export const transferOptions: OptionNames<TransferOptions> = {
  preserve: true,
  inPlace: true,
  onProgress: true,
  ...jobOptions,
};

export const pushOptions: OptionNames<PushOptions> = {
  mode: true,
  owner: true,
  delete: true,
  exclude: true,
  onSkipped: true,
  ...transferOptions,
};

/** Larger than this, a script is taken to be a program or an archive, and is sent as it is. */
const largestTextScriptBytes = 8 * 1024 * 1024;

/** This end of one transfer. */
export class Transfer {
  readonly local: LocalFiles;
  readonly fileClient: FileClient;

  constructor({ file, retryMs, resumeMs }: Connection, signal: AbortSignal, delivery?: Delivery) {
    this.local = new LocalFiles({ signal });
    // A delivery is known to exist, so the download waits for the mesh even if its first call fails.
    this.fileClient = new FileClient(file, { signal, retryMs: delivery ? resumeMs : retryMs, resumeMs, delivery });
  }
}

export async function uploadFile({ local, fileClient }: Transfer, path: string): Promise<string> {
  const size = (await local.stat(path))?.size ?? 0;
  const sha256 = await local.hash(path, size);
  await fileClient.upload({ sha256, size, read: () => local.read(path) });
  return sha256;
}

export async function uploadBytes({ fileClient }: Transfer, bytes: Buffer): Promise<string> {
  const sha256 = sha256Of(bytes);
  await fileClient.upload({ sha256, size: bytes.length, read: () => [bytes] });
  return sha256;
}

/** Uploads a file or a folder, and returns the call of `file.push` that puts it in place. */
export async function preparePush(
  { local, fileClient }: Transfer,
  source: string,
  remote: string,
  { mode, owner, preserve, inPlace, delete: deletes, exclude, onProgress, onSkipped, ...options }: PushOptions,
): Promise<RunOptions> {
  if (source === "" || remote === "") throw invalid(`the ${source === "" ? "local" : "remote"} path is empty`);
  if (mode !== undefined && !isOctalMode(mode)) throw invalid("the mode must be octal, such as 0644");
  const isExcluded = exclusionsOf(exclude);
  const parents = remote.endsWith("/") || undefined;
  const path = parents ? remote + basename(resolve(source)) : remote;
  if (deletes !== undefined && typeof deletes !== "boolean") throw invalid("delete must be true or false");
  if (deletes) {
    // A lone slash is what "$FOLDER/" becomes if the variable is not set.
    checkMayDeleteIn(/^\/+$/.test(remote) ? remote : path);
    if ((await local.stat(source))?.type === "file") throw invalid(`--delete needs a folder, and ${source} is a file`);
  }
  const { manifest, contents, skipped } = await pack(local, source, fileClient, onProgress, isExcluded);
  if (skipped.length > 0) onSkipped?.(skipped);
  // Without a deletion, the member need not know what was left out. So such a push works on any agent.
  const deletion = deletes && { delete: true, exclude: exclude && [...exclude] };
  // In a mesh of the first release, a push would ignore the job's `diff`. It refuses an argument that it does not know.
  const diff = options.diff || undefined;
  return {
    ...options,
    args: [path],
    kwargs: compact({
      manifest,
      mode,
      owner,
      preserve,
      parents,
      in_place: inPlace || undefined,
      diff,
      ...deletion,
    }) as JsonObject,
    files: contents,
  };
}

/** Brings what one member sent for a pull into its own folder. A result whose files cannot be had becomes a failure. */
export async function collect(
  connection: Connection,
  result: Result,
  {
    grantId,
    signal,
    remote,
    localDir,
    preserve,
    inPlace,
    onProgress,
  }: PullOptions & { grantId: string; signal: AbortSignal; remote: string; localDir: string },
): Promise<Result> {
  const { agent, value, ...rest } = result;
  if (result.status !== "succeeded") return result;
  try {
    checkName("the member's id", agent);
    if (!isJsonObject(value) || typeof value.manifest !== "string") throw invalid("the member sent no list of files");
    // Neither name comes from the member.
    const name = basename(remote);
    const folder = join(resolve(localDir), agent);
    const copy = under(folder, ["", ".", "..", "~"].includes(name) ? "" : name);
    const { local, fileClient } = new Transfer(connection, signal, { grantId, memberId: agent });
    await local.makeFolder(folder, { parents: true });
    const unpacked = await unpack(local, copy, value.manifest, fileClient, {
      preserve,
      inPlace,
      onProgress,
      distrust: true,
    });
    return { ...result, value: compact({ ...unpacked, path: pathOf(copy), skipped: value.skipped }) as JsonObject };
  } catch (error) {
    if (!(error instanceof MusterError) || error.code === "UNAVAILABLE") throw error;
    return {
      agent,
      ...rest,
      status: "failed",
      reason: "download_failed",
      error: `cannot collect its files: ${messageOf(error)}`,
    };
  }
}

/** Uploads the script that is the first argument of a call of `cmd.script`, and returns the call with its hash. */
export async function prepareScript(transfer: Transfer, options: RunOptions): Promise<RunOptions> {
  const [path] = options.args ?? [];
  if (path === undefined) throw invalid("cmd.script needs the path of a local script as its first argument");
  const whole = await gather(transfer.local.read(path), largestTextScriptBytes);
  const sha256 = await (whole ? uploadBytes(transfer, asScript(path, whole)) : uploadFile(transfer, path));
  return { ...options, kwargs: { ...options.kwargs, sha256 }, files: [...(options.files ?? []), sha256] };
}

function asScript(path: string, bytes: Buffer): Buffer {
  try {
    return cleanScript(bytes);
  } catch (error) {
    throw invalid(`cannot run ${path}: ${messageOf(error)}`);
  }
}
