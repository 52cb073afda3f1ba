import { Notifier } from "@muster/base";
import {
  type ApiName,
  type CallerFrameInit,
  definitionOf,
  type ErrorCode,
  errorCodes,
  MusterError,
  type ServiceFrame,
} from "@muster/protocol";
import { type CallOptions, type Channel, type Stub, unaryTimeoutMs } from "@muster/transport";
import { Outbox, windowBytes } from "./outbox.ts";

interface Pending {
  readonly frames: ServiceFrame[];
  readonly notifier: Notifier;
  failure?: unknown;
}

/** One stream, and the calls that are on it. */
interface Line {
  readonly outbox: Outbox<CallerFrameInit>;
  readonly calls: Map<number, Pending>;
}

/** The caller's end of TrunkService. It opens a stream on first use, and again whenever that breaks. */
export class Trunk {
  readonly #channel: Channel;
  readonly #service: Stub<"TrunkService">;
  #line: Line | undefined;
  #lastId = 0;

  constructor(channel: Channel) {
    this.#channel = channel;
    this.#service = channel.stub("TrunkService");
  }

  /** The API's usual stub, in which these RPCs go through the trunk. Each must have one request. */
  stub<Api extends ApiName>(api: Api, rpcs: readonly (keyof Stub<Api> & string)[]): Stub<Api> {
    const carried = Object.entries(definitionOf(api))
      .filter(([rpc]) => rpcs.some((each) => each === rpc))
      .map(([rpc, { requestSerialize, responseDeserialize, responseStream }]) => {
        const call = (request: unknown, options: CallOptions = {}): AsyncGenerator<unknown> =>
          this.#call(`${api}/${rpc}`, requestSerialize(request), responseDeserialize, options);
        const unary = async (request: unknown, options?: CallOptions): Promise<unknown> => {
          let answer: unknown;
          for await (answer of call(request, { timeoutMs: unaryTimeoutMs, ...options }));
          return answer;
        };
        return [rpc, responseStream ? call : unary];
      });
    return { ...this.#channel.stub(api), ...Object.fromEntries(carried) };
  }

  async *#call(
    method: string,
    request: Buffer,
    decode: (bytes: Buffer) => unknown,
    options: CallOptions,
  ): AsyncGenerator<unknown> {
    const { signal, timeoutMs, metadata = {} } = options;
    signal?.throwIfAborted();
    const { outbox, calls } = this.#line ?? this.#open();
    this.#lastId = (this.#lastId + 1) % 2 ** 32;
    const id = this.#lastId;
    const pending: Pending = { frames: [], notifier: new Notifier() };
    const deadline = timeoutMs && performance.now() + timeoutMs;
    let hasEnded = false;
    calls.set(id, pending);
    const given = Object.entries(metadata).flatMap(([key, value]) => (value ? [[key, value]] : []));
    outbox.add({ id, method, request, metadata: Object.fromEntries(given) });
    try {
      for (let taken = 0; !hasEnded; ) {
        const frame = pending.frames.shift();
        if (frame === undefined) {
          if (pending.failure) throw pending.failure;
          if (deadline && performance.now() >= deadline)
            throw new MusterError("UNAVAILABLE", `${method} was not answered in time`);
          await pending.notifier.wait(signal, deadline && deadline - performance.now());
          continue;
        }
        hasEnded = frame.code !== undefined;
        if (frame.code) throw new MusterError(errorCodes[frame.code] as ErrorCode, frame.details);
        if (frame.response === undefined) continue;
        yield decode(frame.response);
        taken += frame.response.length;
        if (taken < windowBytes / 2 || hasEnded) continue;
        outbox.add({ id, taken });
        taken = 0;
      }
    } finally {
      calls.delete(id);
      if (!hasEnded && !pending.failure) outbox.add({ id, cancel: true });
    }
  }

  #open(): Line {
    const { send, responses } = this.#service.Carry();
    const line: Line = { outbox: new Outbox((frames) => send({ frames })), calls: new Map() };
    const retire = (): void => {
      if (this.#line === line) this.#line = undefined;
    };
    const listen = async (): Promise<never> => {
      for await (const { frames, closing } of responses) {
        if (closing) retire();
        for (const frame of frames) {
          const pending = line.calls.get(frame.id);
          pending?.frames.push(frame);
          pending?.notifier.notify();
        }
      }
      throw new MusterError("UNAVAILABLE", "a service has ended its stream");
    };
    listen().catch((error: unknown) => {
      retire();
      for (const pending of line.calls.values()) {
        pending.failure = error;
        pending.notifier.notify();
      }
    });
    this.#line = line;
    return line;
  }
}
