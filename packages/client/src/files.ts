import { basename, resolve } from "node:path";
import { cleanScript, type JsonObject, messageOf } from "@muster/base";
import { type Delivery, invalid, isOctalMode, type OptionNames } from "@muster/protocol";
import {
  type Content,
  checkMayDeleteIn,
  exclusionsOf,
  FileClient,
  gather,
  LocalFiles,
  pack,
  sha256Of,
} from "@muster/transfer";
import type { Connection } from "./connection.ts";
import { compact } from "./fields.ts";
import { jobOptions, type RunOptions } from "./run-options.ts";

interface TransferOptions extends Omit<RunOptions, "args" | "kwargs" | "files" | "stdin" | "okExitCodes"> {
  /** Give everything its source's mode and numeric owner, whether it is new or not. */
  readonly preserve?: boolean | undefined;
  /**
   * Write into each file itself, as `cp` does, in place of renaming a new one over it. It is for a
   * file that is a mount point, has hard links or lies in a closed folder. A reader may see it half written.
   */
  readonly inPlace?: boolean | undefined;
  /** Always go through the file service, even for one large file and one member that could be sent straight through. */
  readonly store?: boolean | undefined;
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
  store: true,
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

/** Where a pull finds one member's files. */
export interface PullSource {
  readonly delivery: Delivery;
  /** Only while the member's run lasts. After that, an offer would let it hold up the other members' results. */
  readonly acceptOffered?: boolean;
}

/** This end of one transfer. */
export class Transfer {
  readonly local: LocalFiles;
  readonly fileClient: FileClient;

  constructor({ file, retryMs, resumeMs }: Connection, signal: AbortSignal, source?: PullSource) {
    this.local = new LocalFiles({ signal });
    // A delivery is known to exist, so the download waits for the mesh even if its first call fails.
    this.fileClient = new FileClient(file, { signal, retryMs: source ? resumeMs : retryMs, resumeMs, ...source });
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

/** A job's options, and perhaps one of its files that is yet to be sent. */
export type Prepared = RunOptions & { readonly heldBack?: HeldBack | undefined };

export interface HeldBack {
  readonly content: Content;
  readonly mustStore: boolean;
}

/** Uploads a file or a folder, and returns the call of `file.push` that puts it in place. */
export async function preparePush(
  { local, fileClient }: Transfer,
  source: string,
  remote: string,
  { mode, owner, preserve, inPlace, delete: deletes, exclude, store, onProgress, onSkipped, ...options }: PushOptions,
): Promise<Prepared> {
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
  // A timeout would count this end's time too. And what an offer leaves in the store is not erased with a sensitive job.
  const holdBack = !(options.timeoutMs || options.sensitive);
  const { manifest, contents, skipped, heldBack } = await pack(local, source, fileClient, {
    onProgress,
    isExcluded,
    holdBack,
  });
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
    heldBack: heldBack && { content: heldBack, mustStore: Boolean(store) },
  };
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
