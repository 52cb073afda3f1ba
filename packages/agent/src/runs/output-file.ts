import { closeSync, openSync, readSync, statSync } from "node:fs";
import { describeError } from "@muster/base";

export interface OutputChunk {
  readonly offset: number;
  readonly data: Buffer;
  /** Whether the file has more than was read. */
  readonly more: boolean;
  /** Why the rest cannot be read, if it cannot. */
  readonly failure?: string;
}

const noData = Buffer.alloc(0);

/**
 * Reads the next chunk of a run's output. Only the last chunk may end inside a UTF-8 character, so that text arrives as
 * valid text.
 */
export function readOutputChunk(path: string, from: number, maxBytes: number, ended: boolean): OutputChunk {
  try {
    return read(path, from, maxBytes, ended);
  } catch (error) {
    return { offset: from, data: noData, more: false, failure: describeError(error) };
  }
}

function read(path: string, from: number, maxBytes: number, ended: boolean): OutputChunk {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  // After a reboot the file can be shorter than what the mesh already has.
  if (size <= from) return { offset: size, data: noData, more: false };
  const buffer = Buffer.allocUnsafe(Math.min(size - from, maxBytes));
  const fd = openSync(path, "r");
  try {
    const data = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, from));
    const more = from + data.length < size;
    return { offset: from, data: ended && !more ? data : data.subarray(0, completeUtf8Length(data)), more };
  } finally {
    closeSync(fd);
  }
}

/** The length of `bytes` without a last character that is not complete. */
function completeUtf8Length(bytes: Buffer): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes.readUInt8(bytes.length - back);
    if (byte < 0x80) break;
    const needed = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 0;
    if (needed > 0) return needed > back ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}
