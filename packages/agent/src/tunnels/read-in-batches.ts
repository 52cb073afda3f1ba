import type { Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { tunnelBatching } from "@muster/protocol";

/** For a stream that `readInBatches` is to read. */
export const batchOptions = { highWaterMark: tunnelBatching.bufferBytes };

/** Reads a stream to its end, and leaves it open. See `tunnelBatching`. */
export async function* readInBatches(stream: Readable): AsyncGenerator<Buffer> {
  for await (const data of stream.iterator({ destroyOnReturn: false })) {
    yield data;
    if (data.length >= tunnelBatching.bulkBytes) await setImmediate();
  }
}
