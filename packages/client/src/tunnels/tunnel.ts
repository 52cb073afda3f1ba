import { Duplex, Readable } from "node:stream";
import { Notifier } from "@muster/base";
import {
  failAsTooOld,
  invalid,
  MusterError,
  type TerminalSize,
  type TunnelOpened,
  type TunnelSignal,
  type TunnelSpecInit,
  tunnelBatching,
  tunnelSignals,
} from "@muster/protocol";
import { TunnelCaller } from "@muster/tunnel";
import type { Connection } from "../connection.ts";
import { type TunnelEnding, toEnding } from "./tunnel-info.ts";

/**
 * An open tunnel. What is written is the process's input, and what is read is its output; or it is the connection to a
 * port. `end()` passes on the end of the input, and `destroy()` closes the tunnel.
 *
 * If it does not finish, both of its streams fail after the output that had arrived, so half of that cannot pass for
 * the whole. It emits `detached`, with the cause, when its link breaks, and `resumed` when the link is back.
 */
export class Tunnel extends Duplex {
  readonly id: string;
  readonly recorded: boolean;
  /** The standard error of a process that has no terminal. Read it too, or a process that writes much to it waits. */
  readonly stderr: Readable;
  /** Never rejects. Some output may still be waiting to be read. */
  readonly ended: Promise<TunnelEnding>;
  readonly #caller: TunnelCaller;
  readonly #wanted = { data: new Notifier(), stderr: new Notifier() };

  /** With `signal`, only the opening is cancelled. */
  static async open(
    connection: Connection,
    spec: TunnelSpecInit & { windowBytes: number },
    signal?: AbortSignal,
  ): Promise<Tunnel> {
    const signals = [connection.closing, ...(signal ? [signal] : [])];
    for (const each of signals) each.throwIfAborted();
    let tunnel: Tunnel | undefined;
    const caller = new TunnelCaller(
      (signal) => connection.tunnelChannel.open((channel) => channel.stub("TunnelService").OpenTunnel({ signal })),
      spec,
      (cause) => (cause === undefined ? tunnel?.emit("resumed") : tunnel?.emit("detached", cause)),
    );
    const close = (): void => caller.close();
    for (const each of signals) each.addEventListener("abort", close);
    void connection.finishBeforeClose(
      caller.ended.finally(() => connection.closing.removeEventListener("abort", close)),
    );
    const opened = await caller.opened
      .catch(failAsTooOld("tunnels"))
      .finally(() => signal?.removeEventListener("abort", close));
    tunnel = new Tunnel(caller, opened);
    return tunnel;
  }

  private constructor(caller: TunnelCaller, { tunnelId, recorded }: TunnelOpened) {
    // Both directions can be over while the last input is still on its way.
    super({ autoDestroy: false, writableHighWaterMark: tunnelBatching.bufferBytes });
    this.id = tunnelId;
    this.recorded = recorded;
    this.stderr = new Readable({ read: this.#wanted.stderr.notify }).on("close", this.#wanted.stderr.notify);
    this.ended = caller.ended.then(toEnding);
    this.#caller = caller;
    // A program that only awaits `ended` must not crash.
    for (const stream of [this, this.stderr]) stream.on("error", () => {});
    void this.#passOutput();
  }

  resize(size: TerminalSize): void {
    this.#caller.resize({ columns: size.columns, rows: size.rows });
  }

  /** Signals every process of the tunnel. Returns false if the link is down, and nothing was sent. */
  kill(signal: TunnelSignal = "SIGTERM"): boolean {
    if (!tunnelSignals.includes(signal)) throw invalid(`the signal must be one of ${tunnelSignals.join(", ")}`);
    return this.#caller.signal(signal);
  }

  /** Leaves the tunnel. The member stops all of its processes. */
  close(): Promise<TunnelEnding> {
    this.destroy();
    return this.ended;
  }

  override _read(): void {
    this.#wanted.data.notify();
  }

  /** It copies the chunks, since they are kept until the member has consumed them. */
  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    const data = Buffer.concat(chunks.map(({ chunk }) => chunk));
    // Once the tunnel has ended nothing waits, and an endless source would never let the event loop turn.
    const letsLoopTurn = data.length >= tunnelBatching.bulkBytes || this.#caller.isOver;
    void this.#caller.write(data).then(() => (letsLoopTurn ? setImmediate(done) : done()));
  }

  override _final(done: () => void): void {
    this.#caller.endInput();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#caller.close();
    for (const wanted of Object.values(this.#wanted)) wanted.notify();
    done(error);
  }

  async #passOutput(): Promise<void> {
    let hasEof = false;
    for await (const { data, stderr, eof } of this.#caller.output()) {
      const [stream, wanted] = stderr ? [this.stderr, this.#wanted.stderr] : [this, this.#wanted.data];
      hasEof ||= eof === true;
      if (stream.destroyed || stream.push(data ?? stderr ?? null) || eof) continue;
      while (!this.destroyed && !stream.destroyed && stream.readableLength >= stream.readableHighWaterMark)
        await wanted.wait();
    }
    const { reason, error } = await this.ended;
    const failure = reason === "finished" ? undefined : new MusterError("ABORTED", `the tunnel ended: ${error}`);
    const isLeft = this.destroyed;
    for (const stream of [this.stderr, this]) {
      if (failure && !isLeft) failAfterRead(stream, failure);
      else if (stream !== this || !hasEof) stream.push(null);
    }
    if (this.readableEnded) this.destroy(failure);
    else this.once("end", () => this.destroy(failure));
  }
}

/** Destroying a stream discards what it holds. Unlike `on`, `prependListener` does not set the stream flowing. */
function failAfterRead(stream: Readable, failure: Error): void {
  const failIfRead = (): void => void (stream.readableLength === 0 && setImmediate(() => stream.destroy(failure)));
  stream.prependListener("data", failIfRead);
  failIfRead();
}
