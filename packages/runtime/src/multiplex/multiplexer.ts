import { Notifier } from "@muster/base";
import {
  type ApiName,
  type CallerFrameInit,
  checkingApiLevel,
  definitionOf,
  type ErrorCode,
  errorCodes,
  MusterError,
  type ServiceFrame,
} from "@muster/protocol";
import { type CallOptions, type Channel, decodeErrorInfo, type Stub, unaryTimeoutMs } from "@muster/transport";
import { callWindowBytes, FrameBatcher } from "./frames.ts";

interface PendingCall {
  readonly frames: ServiceFrame[];
  readonly notifier: Notifier;
  failure?: unknown;
}

/** One stream, and the calls that are on it. */
interface SharedStream {
  readonly batcher: FrameBatcher<CallerFrameInit>;
  readonly calls: Map<number, PendingCall>;
}

/**
 * The caller's end of TrunkService, which makes many calls over one open stream. With grpc-js a message costs a
 * fraction of a new call: docs/performance.md has the gain. The stream opens on first use, and again after it breaks.
 */
export class Multiplexer {
  readonly #channel: Channel;
  readonly #service: Stub<"TrunkService">;
  #stream: SharedStream | undefined;
  #lastId = 0;

  constructor(channel: Channel) {
    this.#channel = channel;
    this.#service = channel.stub("TrunkService");
  }

  /** The API's usual stub, in which these RPCs are multiplexed. Each must have one request. */
  stub<Api extends ApiName>(api: Api, rpcs: readonly (keyof Stub<Api> & string)[]): Stub<Api> {
    const multiplexed = Object.entries(definitionOf(api))
      .filter(([rpc]) => rpcs.some((each) => each === rpc))
      .map(([rpc, { requestSerialize, responseDeserialize, responseStream }]) => {
        const call = (request: unknown, options: CallOptions = {}): AsyncGenerator<unknown> =>
          this.#call(`${api}/${rpc}`, requestSerialize(request), responseDeserialize, options);
        const unary = async (request: unknown, options?: CallOptions): Promise<unknown> => {
          let answer: unknown;
          for await (answer of call(request, { timeoutMs: unaryTimeoutMs, ...options }));
          return answer;
        };
        return [rpc, checkingApiLevel(api, rpc, responseStream, responseStream ? call : unary)];
      });
    return { ...this.#channel.stub(api), ...Object.fromEntries(multiplexed) };
  }

  async *#call(
    method: string,
    request: Buffer,
    decode: (bytes: Buffer) => unknown,
    options: CallOptions,
  ): AsyncGenerator<unknown> {
    const { signal, timeoutMs, metadata = {} } = options;
    signal?.throwIfAborted();
    const { batcher, calls } = this.#stream ?? this.#open();
    this.#lastId = (this.#lastId + 1) % 2 ** 32;
    const id = this.#lastId;
    const pending: PendingCall = { frames: [], notifier: new Notifier() };
    const deadline = timeoutMs && performance.now() + timeoutMs;
    let hasEnded = false;
    calls.set(id, pending);
    const given = Object.entries(metadata).flatMap(([key, value]) => (value ? [[key, value]] : []));
    batcher.add({ id, method, request, metadata: Object.fromEntries(given) });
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
        if (frame.code)
          throw new MusterError(errorCodes[frame.code] as ErrorCode, frame.details, decodeErrorInfo(frame.errorInfo));
        if (frame.response === undefined) continue;
        yield decode(frame.response);
        taken += frame.response.length;
        if (taken < callWindowBytes / 2 || hasEnded) continue;
        batcher.add({ id, taken });
        taken = 0;
      }
    } finally {
      calls.delete(id);
      if (!hasEnded && !pending.failure) batcher.add({ id, cancel: true });
    }
  }

  #open(): SharedStream {
    const { send, responses } = this.#service.Carry();
    const stream: SharedStream = { batcher: new FrameBatcher((frames) => send({ frames })), calls: new Map() };
    const retire = (): void => {
      if (this.#stream === stream) this.#stream = undefined;
    };
    const listen = async (): Promise<never> => {
      for await (const { frames, closing } of responses) {
        if (closing) retire();
        for (const frame of frames) {
          const pending = stream.calls.get(frame.id);
          pending?.frames.push(frame);
          pending?.notifier.notify();
        }
      }
      throw new MusterError("UNAVAILABLE", "a service has ended its stream");
    };
    listen().catch((error: unknown) => {
      retire();
      for (const pending of stream.calls.values()) {
        pending.failure = error;
        pending.notifier.notify();
      }
    });
    this.#stream = stream;
    return stream;
  }
}
