// A frame is a kind (1 byte), a stream id (4 bytes), a length (4 bytes) and a payload of that length, all big-endian.
// The agent opens every stream with a request, and the context ends the stream with a result. In between, either side
// may send data while it has credit. Each side starts with the request's `windowBytes` of credit, and the receiver
// grants more as it consumes the data.

import { ProtocolError } from "./errors.ts";

export const Kind = {
  /** JSON: `op`, `windowBytes` and the operation's arguments. */
  open: 1,
  data: 2,
  /** Data, from a command's stderr. */
  stderr: 3,
  /** The agent has no more data. */
  end: 4,
  /** Grants more credit. The payload is the number of bytes, as a 4-byte integer. */
  credit: 5,
  cancel: 6,
  /** JSON: `value`, or `reason` and perhaps `errno`. */
  result: 7,
  heartbeat: 8,
  /** Data, for the run's `returned.json`. */
  returned: 9,
  /** For a tunnel. From the agent it is JSON, and needs no credit. See tunnels.py. */
  control: 10,
} as const;

export interface Frame {
  readonly kind: number;
  readonly streamId: number;
  readonly payload: Buffer;
}

const headerBytes = 9;
/** The largest payload that the agent accepts from a context. */
const maxPayloadBytes = 256 * 1024;
export const chunkBytes = 128 * 1024;

/** What a data frame costs in credit. The fixed part makes the window limit the number of frames too. */
export const creditCostOf = (data: Buffer): number => data.length + 1024;

export function encodeFrame({ kind, streamId, payload }: Frame): Buffer {
  const frame = Buffer.allocUnsafe(headerBytes + payload.length);
  frame.writeUInt8(kind, 0);
  frame.writeUInt32BE(streamId, 1);
  frame.writeUInt32BE(payload.length, 5);
  payload.copy(frame, headerBytes);
  return frame;
}

/** Copies each payload, so that keeping a small payload does not keep alive the large chunk that it arrived in. */
export class FrameDecoder {
  readonly #header = Buffer.alloc(headerBytes);
  #target = this.#header;
  #filled = 0;

  *decode(chunk: Buffer): Generator<Frame> {
    for (let at = 0; ; ) {
      const copied = chunk.copy(this.#target, this.#filled, at);
      at += copied;
      this.#filled += copied;
      if (this.#filled < this.#target.length) return;
      this.#filled = 0;
      if (this.#target === this.#header) {
        const length = this.#header.readUInt32BE(5);
        if (length > maxPayloadBytes) throw new ProtocolError("a frame that is too large");
        this.#target = Buffer.allocUnsafe(length);
      } else {
        const payload = this.#target;
        this.#target = this.#header;
        yield { kind: this.#header.readUInt8(0), streamId: this.#header.readUInt32BE(1), payload };
      }
    }
  }
}
