import { hkdfSync, randomUUID } from "node:crypto";
import { addAbortSignal, Readable } from "node:stream";
import { describeError, formatBytes } from "@muster/base";
import { invalid, limits, MusterError, type StandardInput } from "@muster/protocol";
import { applyCipher, type Chunks, type FileClient, Spool, sha256OfChunks } from "@muster/transfer";

/** Text counts as its UTF-8. A stream, such as `process.stdin`, is read to its end before the job is published. */
export type Input = string | Uint8Array | AsyncIterable<string | Uint8Array>;

/** For a dry run, which reads no input. */
export const unreadInput: StandardInput = { sha256: "0".repeat(64), key: "" };

interface UploadOptions {
  readonly fileClient: FileClient;
  readonly signal: AbortSignal;
  /** Set to hide the input from the file service. */
  readonly secrecy: { readonly token: string; readonly requestId: string | undefined } | undefined;
}

/** Stores a job's input in the file service. An input that fails or is cut short stores nothing. */
export async function uploadInput(
  input: Input,
  { fileClient, signal, secrecy }: UploadOptions,
): Promise<StandardInput> {
  // The file service takes a content under its hash, which is known only at the end.
  const spool = await Spool.of(chunksOf(input, signal));
  try {
    const plainHash = await sha256OfChunks(spool.read());
    const key = secrecy ? keyFor(plainHash, secrecy) : "";
    const read = (): Chunks => (key ? applyCipher(spool.read(), key) : spool.read());
    const sha256 = key ? await sha256OfChunks(read()) : plainHash;
    await fileClient.upload({ sha256, size: spool.size, read });
    signal.throwIfAborted();
    return { sha256, key };
  } finally {
    await spool.close();
  }
}

/**
 * A repeated request must have the same content, so the key follows from the request. The token goes into it so that
 * the stored bytes cannot confirm a guess at the input.
 */
function keyFor(plainHash: string, { token, requestId }: NonNullable<UploadOptions["secrecy"]>): string {
  const purpose = `stdin ${plainHash}`;
  return Buffer.from(hkdfSync("sha256", token, requestId || randomUUID(), purpose, 32)).toString("hex");
}

async function* chunksOf(input: Input, signal: AbortSignal): AsyncGenerator<Buffer> {
  const isWhole = typeof input === "string" || input instanceof Uint8Array;
  if (!isWhole && typeof input?.[Symbol.asyncIterator] !== "function")
    throw invalid("stdin must be text, bytes or a stream");
  // Reading such a stream again would look like an input that is empty.
  if (input instanceof Readable && input.readableEnded) throw invalid("stdin is a stream that has already been read");
  const stream = input instanceof Readable ? input : Readable.from(isWhole ? [input] : input);
  let size = 0;
  try {
    for await (const piece of addAbortSignal(signal, stream)) {
      if (typeof piece !== "string" && !(piece instanceof Uint8Array)) throw invalid("stdin must give text or bytes");
      // A copy, since the source may fill the same buffer again.
      const chunk = Buffer.from(piece);
      size += chunk.length;
      if (size > limits.fileBytes) throw invalid(`the input is over the limit of ${formatBytes(limits.fileBytes)}`);
      yield chunk;
    }
  } catch (cause) {
    signal.throwIfAborted();
    if (cause instanceof MusterError) throw cause;
    throw new MusterError("INVALID_ARGUMENT", `cannot read the input: ${describeError(cause)}`, { cause });
  }
}
