import type { Writable } from "node:stream";
import { Notifier } from "@muster/base";

/**
 * Writes a message, and waits if the reader is behind. grpc-js itself would buffer without bound,
 * and emits no `drain` after a cancel, so `signal` must abort when the call ends.
 */
export async function writeMessage(stream: Writable, message: unknown, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  // One message at a time: the stream's own mark is 16 messages, of any size.
  const written = new Notifier();
  stream.write(message, written.notify);
  await written.wait(signal);
}
