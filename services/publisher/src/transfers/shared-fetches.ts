import { type FetchRequest, type FetchResponse, hasCode } from "@muster/protocol";
import type { Call } from "@muster/runtime";
import type { CallOptions, Stub } from "@muster/transport";
import { forCaller } from "../forward.ts";
import { type Budget, SharedFetch } from "./shared-fetch.ts";

const budgetBytes = 32 * 1024 * 1024;
/** A stream whose reader has stalled holds 16 pieces, so only this many at once get large ones. */
const maxLargeStreams = 2;

/** Fetches a content from the file service once for all of a job's members that ask for it at about the same time. */
export class SharedFetches {
  readonly #file: Stub<"FileService">;
  readonly #checkFetch: (request: FetchRequest, call: Call) => Promise<unknown>;
  readonly #budget: Budget = { freeBytes: budgetBytes };
  readonly #joinable = new Map<string, SharedFetch>();
  #largeStreams = 0;

  constructor(file: Stub<"FileService">, checkFetch: (request: FetchRequest, call: Call) => Promise<unknown>) {
    this.#file = file;
    this.#checkFetch = checkFetch;
  }

  async *fetch(request: FetchRequest, call: Call): AsyncGenerator<FetchResponse> {
    const { grantId, sha256, offset, length, acceptDeflated, acceptLarge } = request;
    const isShared = call.caller.kind === "agent" && (await this.#mayShare(request, call));
    if (!isShared) return yield* this.#open(request, forCaller(call));

    const key = JSON.stringify([grantId, sha256, offset, length, acceptDeflated, acceptLarge]);
    const found = this.#joinable.get(key);
    // It must outlast this call, if other members have joined it by then.
    const options = { ...forCaller(call), signal: undefined };
    const shared = found?.isJoinable ? found : new SharedFetch(this.#open(request, options), this.#budget);
    this.#joinable.set(key, shared);
    try {
      yield* shared.read();
    } finally {
      if (!this.#joinable.get(key)?.isJoinable) this.#joinable.delete(key);
    }
  }

  async *#open(request: FetchRequest, options: CallOptions): AsyncGenerator<FetchResponse, void> {
    const acceptLarge = request.acceptLarge && this.#largeStreams < maxLargeStreams;
    this.#largeStreams += Number(acceptLarge);
    try {
      yield* this.#file.Fetch({ ...request, acceptLarge }, options);
    } finally {
      this.#largeStreams -= Number(acceptLarge);
    }
  }

  /** Throws if the caller may not fetch the content. A file service of the first release cannot say. */
  async #mayShare(request: FetchRequest, call: Call): Promise<boolean> {
    try {
      await this.#checkFetch(request, call);
      return true;
    } catch (error) {
      if (hasCode(error, "UNIMPLEMENTED")) return false;
      throw error;
    }
  }
}
