import { Notifier } from "@muster/base";
import { MusterError, type RpcShape } from "@muster/protocol";
import type { Logger } from "pino";
import type { Call, Handler } from "./handlers.ts";
import type { IncomingCall } from "./incoming-call.ts";

const callEnded = new MusterError("CANCELLED", "the call has ended");
// The cause stays in the log: it could hold anything.
const unexpected = new MusterError("INTERNAL", "the service failed unexpectedly, and its log has the cause");

/** One call in flight. However its handler ends, the caller gets one status and the process goes on. */
export class ActiveCall {
  readonly kind: RpcShape["kind"];
  readonly #incoming: IncomingCall;
  readonly #log: Logger;
  readonly #ended = new AbortController();
  #backlog = 0;

  constructor(kind: RpcShape["kind"], incoming: IncomingCall, log: Logger) {
    this.kind = kind;
    this.#incoming = incoming;
    this.#log = log;
    incoming.onCancel(() => this.#ended.abort(callEnded));
  }

  succeed(response: unknown): void {
    if (this.#ended.signal.aborted) return;
    this.#ended.abort(callEnded);
    this.#incoming.end({ response });
  }

  fail(error: unknown): void {
    if (this.#ended.signal.aborted) return;
    const { api, rpc } = this.#incoming;
    if (!(error instanceof MusterError))
      this.#log.error({ err: error, rpc: `/muster.v1.${api}/${rpc}` }, "a handler failed");
    this.#ended.abort(error);
    this.#incoming.end({ error: error instanceof MusterError ? error : unexpected });
  }

  /** Runs the handler to its end. Returns its response, unless it sends a stream. */
  async invoke(handler: unknown, origin: Omit<Call, "signal">): Promise<unknown> {
    const { request } = this.#incoming;
    const { signal } = this.#ended;
    signal.throwIfAborted();
    const as = <Kind extends RpcShape["kind"]>(_kind: Kind) => handler as Handler<RpcShape & { kind: Kind }>;
    const call: Call = { ...origin, signal };

    switch (this.kind) {
      case "one-one":
        return as(this.kind)(request, call);
      case "stream-one":
        return as(this.kind)(request as AsyncIterable<unknown>, call);
      case "one-stream":
        for await (const response of as(this.kind)(request, call)) await this.#write(response);
        return;
      case "stream-stream":
        return as(this.kind)(request as AsyncIterable<unknown>, {
          ...call,
          send: (response) => void (signal.aborted || this.#send(response)),
          write: (response) => this.#write(response),
          backlog: () => this.#backlog,
          fail: (error) => this.fail(error),
        });
    }
  }

  #send(response: unknown, onTaken?: () => void): void {
    this.#backlog += 1;
    this.#incoming.write(response, () => {
      this.#backlog -= 1;
      onTaken?.();
    });
  }

  async #write(response: unknown): Promise<void> {
    const { signal } = this.#ended;
    signal.throwIfAborted();
    const taken = new Notifier();
    this.#send(response, taken.notify);
    await taken.wait(signal);
  }
}
