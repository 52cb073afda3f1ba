import { MusterError } from "@muster/protocol";
import { plainJson } from "@muster/text";
import { errorJsonOf } from "../http/errors.ts";
import type { Exchange } from "../http/exchange.ts";

export const jsonLinesType = "application/x-ndjson";

/**
 * Sends each value as a line of JSON. The status waits for the first batch, so a call that is refused gets its own.
 * A later error is the last line, and the response is then cut short, so that curl fails too.
 */
export async function sendLines(
  exchange: Exchange,
  batches: AsyncIterable<readonly unknown[]>,
  keepAliveMs?: number,
): Promise<void> {
  const { response } = exchange;
  let timer: NodeJS.Timeout | undefined;
  try {
    for await (const values of batches) {
      if (!response.headersSent) {
        // nginx would otherwise gather the lines until it had a buffer's worth.
        response.writeHead(200, { "content-type": jsonLinesType, "x-accel-buffering": "no" }).flushHeaders();
        if (keepAliveMs) timer = setInterval(() => response.writableNeedDrain || response.write("\n"), keepAliveMs);
      }
      for (const value of values) await exchange.write(`${plainJson(value)}\n`);
    }
    response.end();
  } catch (error) {
    if (response.headersSent && error instanceof MusterError && !exchange.signal.aborted) {
      await exchange.write(`${plainJson({ error: errorJsonOf(error) })}\n`);
    }
    throw error;
  } finally {
    clearInterval(timer);
  }
}
