import { EventEmitter, once } from "node:events";
import { type FetchRequest, invalid, type OfferTerms } from "@muster/protocol";
import type { Call, Handlers } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { forCaller } from "../forward.ts";
import { firstAndRest } from "../tunnels/first-and-rest.ts";
import { Offer } from "./offer.ts";

type ContentName = Pick<FetchRequest, "grantId" | "delivery" | "sha256">;

const pushKey = ({ grantId, sha256 }: ContentName): string => JSON.stringify([grantId, sha256]);
const pullKey = ({ delivery, sha256 }: ContentName): string =>
  JSON.stringify([delivery?.grantId, delivery?.memberId, sha256]);

/**
 * The offers whose senders are connected to this publisher. The file service decides who may make one and who may take
 * it up. A receiver at another publisher never finds it, and so its sender stores the content.
 */
export class Offers {
  readonly #file: Stub<"FileService">;
  readonly #checkFetch: (name: ContentName, call: Call) => Promise<unknown>;
  readonly #open = new Map<string, Offer>();
  /** Emits a delivery's offer under its grant's id, to the callers of AwaitOffer. */
  readonly #deliveries = new EventEmitter<Record<`grant ${string}`, [OfferTerms]>>().setMaxListeners(0);

  constructor(file: Stub<"FileService">, checkFetch: (name: ContentName, call: Call) => Promise<unknown>) {
    this.#file = file;
    this.#checkFetch = checkFetch;
  }

  /** The offer that can answer this fetch, if there is one. Throws if the caller may not fetch the content. */
  async find(request: FetchRequest, call: Call): Promise<Offer | undefined> {
    const isAgent = call.caller.kind === "agent";
    if (!request.acceptDeflated || !(isAgent || request.acceptOffered)) return undefined;
    // The key must be made of the very fields that the file service checks for this kind of caller.
    const key = isAgent ? pushKey(request) : pullKey(request);
    if (!this.#open.has(key)) return undefined;
    await this.#checkFetch(request, call);
    return this.#open.get(key);
  }

  readonly handlers: Pick<Handlers<"FileService">, "Offer" | "AwaitOffer" | "EndOffer"> = {
    Offer: async (all, call) => {
      const [first, requests] = await firstAndRest(all);
      const terms = first?.terms;
      if (!terms) throw invalid("the first message of an offer must have its terms");
      await this.#file.RenewOffer({ terms }, forCaller(call));
      const isAwaited = terms.delivery === null || this.#deliveries.emit(`grant ${terms.delivery.grantId}`, terms);
      if (!isAwaited && !terms.resumed) return;

      // An earlier offer under this key is one whose connection has died unnoticed.
      const [key, offer] = [terms.delivery ? pullKey(terms) : pushKey(terms), new Offer(requests, call)];
      this.#open.set(key, offer);
      await offer.run().finally(() => this.#open.get(key) === offer && this.#open.delete(key));
    },

    AwaitOffer: ({ grantId }, call) => this.#awaitOffer(grantId, call),

    EndOffer: async ({ terms }, call) => {
      if (!terms) throw invalid("the request has no terms");
      await this.#checkFetch(terms, call);
      this.#open.get(pullKey(terms))?.collected();
      return {};
    },
  };

  async *#awaitOffer(grantId: string, call: Call): AsyncGenerator<{ terms: OfferTerms }> {
    if (grantId === "") throw invalid("the request names no grant");
    const [terms] = await once(this.#deliveries, `grant ${grantId}`, { signal: call.signal });
    await this.#checkFetch(terms, call);
    yield { terms };
  }
}
