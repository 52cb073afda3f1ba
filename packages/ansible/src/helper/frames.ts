// A frame is two lengths of four bytes each, then that much JSON, then that many bytes of anything.
// plugin_utils/helper.py in the collection is the other end.

export interface Frame<Head = object> {
  readonly head: Head;
  readonly body?: Buffer;
}

const lengthsBytes = 8;

export function encodeFrame({ head, body = Buffer.alloc(0) }: Frame): Buffer {
  const json = Buffer.from(JSON.stringify(head));
  const lengths = Buffer.alloc(lengthsBytes);
  lengths.writeUInt32BE(json.length, 0);
  lengths.writeUInt32BE(body.length, 4);
  return Buffer.concat([lengths, json, body]);
}

/** Takes a connection's bytes as they come, and gives each frame once it is whole. */
export class FrameReader<Head> {
  #chunks: Buffer[] = [];
  #have = 0;
  #need = lengthsBytes;

  *take(chunk: Buffer): Generator<Required<Frame<Head>>> {
    this.#chunks.push(chunk);
    this.#have += chunk.length;
    while (this.#have >= this.#need) {
      const bytes = Buffer.concat(this.#chunks);
      const bodyAt = lengthsBytes + bytes.readUInt32BE(0);
      const end = bodyAt + bytes.readUInt32BE(4);
      const isWhole = bytes.length >= end;
      const rest = isWhole ? bytes.subarray(end) : bytes;
      [this.#chunks, this.#have, this.#need] = [[rest], rest.length, isWhole ? lengthsBytes : end];
      if (isWhole)
        yield { head: JSON.parse(bytes.toString("utf8", lengthsBytes, bodyAt)), body: bytes.subarray(bodyAt, end) };
    }
  }
}
