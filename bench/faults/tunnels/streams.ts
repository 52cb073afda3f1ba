import type { Readable, Writable } from "node:stream";
import { sleep } from "@muster/base";
import type { Flow } from "./data.ts";

/** Writes a flow at its pace. Returns whether all of it was written before the stream was destroyed. */
export async function writeFlow(stream: Writable, data: Buffer, { pieceBytes, pauseMs }: Flow): Promise<boolean> {
  for (let at = 0; at < data.length && !stream.destroyed; at += pieceBytes) {
    stream.write(data.subarray(at, at + pieceBytes));
    await sleep(pauseMs);
  }
  return !stream.destroyed;
}

/** Keeps what arrives of a flow, and stalls once. */
export class FlowReader {
  readonly #flow: Flow;
  readonly #chunks: Buffer[] = [];
  #bytes = 0;

  constructor(flow: Flow) {
    this.#flow = flow;
  }

  get arrived(): Buffer {
    return Buffer.concat(this.#chunks);
  }

  async take(chunk: Buffer): Promise<void> {
    const { stallAtBytes, stallMs } = this.#flow;
    const stalls = this.#bytes <= stallAtBytes && this.#bytes + chunk.length > stallAtBytes;
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    if (stalls) await sleep(stallMs);
  }

  /** Returns whether the stream ended, and did not fail. */
  async readAll(stream: Readable): Promise<boolean> {
    try {
      for await (const chunk of stream.iterator({ destroyOnReturn: false })) await this.take(chunk);
      return true;
    } catch {
      return false;
    }
  }
}
