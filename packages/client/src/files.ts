import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { formatBytes, hasCode, invalid, limits, MusterError, reasonOf, type UploadRequestInit } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import type { RunOptions } from "./publish.ts";

export interface PushOptions extends Omit<RunOptions, "args" | "kwargs" | "files"> {
  /** Such as `"0640"`. Default: a file that is replaced keeps its mode, and a new one gets the local file's. */
  readonly mode?: string | undefined;
}

/** Something to upload. It is read twice: for its hash, and then if the mesh lacks it. */
type Source = () => AsyncIterable<Buffer> | Iterable<Buffer>;

/** Larger than this, a script is taken to be a program or an archive, and is sent as it is. */
const largestTextScriptBytes = 8 * 1024 * 1024;

async function inspect(path: string): Promise<{ size: number; mode: number }> {
  const info = await stat(path).catch((cause: unknown) => {
    throw new MusterError("INVALID_ARGUMENT", `cannot read ${path}: ${reasonOf(cause)}`, { cause });
  });
  if (!info.isFile())
    throw invalid(`cannot send ${path}: it is ${info.isDirectory() ? "a folder" : "not a regular file"}`);
  if (info.size > limits.fileBytes) throw invalid(`${path} is over the limit of ${formatBytes(limits.fileBytes)}`);
  return info;
}

async function* readChunks(path: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path, { highWaterMark: limits.chunkBytes });
  } catch (cause) {
    throw new MusterError("INVALID_ARGUMENT", `cannot read ${path}: ${reasonOf(cause)}`, { cause });
  }
}

async function upload(connection: Connection, name: string, source: Source): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of source()) hash.update(chunk);
  const sha256 = hash.digest("hex");

  async function* messages(): AsyncGenerator<UploadRequestInit> {
    yield { sha256 };
    for await (const chunk of source()) {
      for (let at = 0; at < chunk.length; at += limits.chunkBytes)
        yield { data: chunk.subarray(at, at + limits.chunkBytes) };
    }
  }
  try {
    await connection.repeat(async (options) => {
      const missing = await connection.file.FindMissing({ sha256: [sha256] }, options);
      if (missing.sha256.length > 0) await connection.file.Upload(messages(), options);
    });
  } catch (cause) {
    throw hasCode(cause, "DATA_LOSS")
      ? new MusterError("ABORTED", `${name} changed while it was being sent`, { cause })
      : cause;
  }
  return sha256;
}

export async function uploadFile(connection: Connection, path: string): Promise<string> {
  await inspect(path);
  return upload(connection, path, () => readChunks(path));
}

/** Uploads a file, and returns the call of `file.write` that puts it in place. */
export async function preparePush(
  connection: Connection,
  local: string,
  remote: string,
  { mode, ...options }: PushOptions,
): Promise<RunOptions> {
  if (remote === "") throw invalid("the remote path is empty");
  if (mode !== undefined && !/^0?[0-7]{3,4}$/.test(mode)) throw invalid("the mode must be octal, such as 0644");
  const newMode = ((await inspect(local)).mode & 0o777).toString(8).padStart(4, "0");
  const sha256 = await upload(connection, local, () => readChunks(local));
  const parents = remote.endsWith("/");
  const args = [parents ? remote + basename(local) : remote];
  const kwargs = { sha256, ...(mode ? { mode } : { new_mode: newMode }), ...(parents ? { parents } : {}) };
  return { ...options, args, kwargs, files: [sha256] };
}

/** Uploads the script that is the first argument of a call of `cmd.script`, and returns the call with its hash. */
export async function prepareScript(connection: Connection, options: RunOptions): Promise<RunOptions> {
  const [path] = options.args ?? [];
  if (path === undefined) throw invalid("cmd.script needs the path of a local script as its first argument");
  const small = (await inspect(path)).size <= largestTextScriptBytes;
  const content = small ? cleanScript(await buffer(readChunks(path))) : undefined;
  const sha256 = await upload(connection, path, () => (content ? [content] : readChunks(path)));
  return { ...options, kwargs: { ...options.kwargs, sha256 }, files: [...(options.files ?? []), sha256] };
}

/** A script saved on Windows begins with a BOM or ends its lines with CR, and no shell can run it so. */
export function cleanScript(bytes: Buffer): Buffer {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
  if (encoding === undefined && (bytes.includes(0) || !isUtf8(bytes))) return bytes;
  const text = new TextDecoder(encoding).decode(bytes);
  // A CR further down in a script with Unix line ends is there on purpose.
  return Buffer.from(/^[^\n]*\r\n/.test(text) ? text.replaceAll("\r\n", "\n") : text);
}
