import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { finished } from "node:stream/promises";
import { abortConnection, whenDataEnds } from "@muster/transport";
import type { Destination, Target } from "./destination.ts";
import { batchOptions, readInBatches } from "./read-in-batches.ts";

/** Connects from the agent's machine, as the agent's user. */
export async function openLocalPort(target: Target, signal: AbortSignal): Promise<Destination> {
  const socket = await connectToFirst(target, signal);
  const dataEnded = new Promise<Error | undefined>((resolve) => whenDataEnds(socket, resolve));
  signal.addEventListener("abort", () => abortConnection(socket));
  return {
    async run(output) {
      for await (const data of readInBatches(socket)) await output.write(data);
      const reset = await dataEnded;
      if (reset) throw reset;
      output.eof();
      await finished(socket);
      return undefined;
    },
    write: (data) => new Promise((resolve) => socket.write(data, () => resolve())),
    endInput: () => void socket.end(),
  };
}

/** If no host answers, the error is that of the first. */
async function connectToFirst({ hosts, port, timeoutMs }: Target, signal: AbortSignal): Promise<Socket> {
  const failures: unknown[] = [];
  for (const host of hosts) {
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true, ...batchOptions }).on("error", () => {});
    const timer = setTimeout(() => socket.destroy(new Error("connection timed out")), timeoutMs);
    try {
      await once(socket, "connect", { signal });
      return socket;
    } catch (error) {
      socket.destroy();
      failures.push(error instanceof AggregateError ? error.errors[0] : error);
    } finally {
      clearTimeout(timer);
    }
  }
  throw failures[0];
}
