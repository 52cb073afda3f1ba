import { sleep, widenHeapFor } from "@muster/base";
import { type FetchRequest, type FetchRequestInit, type FetchResponse, hasReason, limits } from "@muster/protocol";
import type { Call, Handlers, Multiplexer } from "@muster/runtime";
import type { Channel } from "@muster/transport";
import { forCaller } from "../forward.ts";
import { Offers } from "./offers.ts";
import { SharedFetches } from "./shared-fetches.ts";

/** How often a fetch looks again for a content that is on its way. */
const pollMs = 200;

/** The RPCs of FileService that the publisher does more with than forward them. */
export function transferHandlers(
  channel: Channel,
  multiplexer: Multiplexer,
): Pick<Handlers<"FileService">, "Upload" | "Fetch" | "Offer" | "AwaitOffer" | "EndOffer"> {
  const [file, grants] = [channel.stub("FileService"), channel.stub("GrantService")];
  const multiplexed = multiplexer.stub("FileService", ["Fetch"]);
  const checkFetch = (fetch: FetchRequestInit, call: Call) => grants.CheckFetch({ fetch }, forCaller(call));
  const offers = new Offers(file, checkFetch);
  const stored = new SharedFetches(file, checkFetch);

  async function* fetch(request: FetchRequest, call: Call): AsyncGenerator<FetchResponse> {
    // Sharing one piece would save no more than the call that checks the right to it.
    const isShort = request.length > 0 && request.length <= limits.chunkBytes;
    for (let isFirst = true; ; isFirst = false) {
      const offer = await offers.find(request, call);
      try {
        if (offer?.isIdle) return yield* offer.fetch(request);
        return yield* isShort ? multiplexed.Fetch(request, forCaller(call)) : stored.fetch(request, call);
      } catch (error) {
        if (!hasReason(error, "content_on_its_way")) throw error;
      }
      // The receiver takes this for progress. It would otherwise count the whole wait as part of an earlier outage.
      if (isFirst) yield { data: Buffer.alloc(0), deflated: false };
      await sleep(pollMs, call.signal);
    }
  }

  return {
    ...offers.handlers,
    Upload: (requests, call) => file.Upload(inBulk(requests), forCaller(call)),
    Fetch: (request, call) => inBulk(fetch(request, call)),
  };
}

async function* inBulk<Piece extends { data: Buffer }>(pieces: AsyncIterable<Piece>): AsyncGenerator<Piece> {
  for await (const piece of pieces) {
    widenHeapFor(piece.data);
    yield piece;
  }
}
