import { type Delivery, hasCode, type OfferRequestInit, offerRenewalMs, type Wanted } from "@muster/protocol";
import { pieceBytesFor } from "./chunks.ts";
import { compress } from "./compression.ts";
import { type Content, FileClient, readRange } from "./file-client.ts";
import { Retries } from "./retries.ts";

/** Names the job that a content is offered to: a push by its grant, and a pull by its delivery and manifest. */
export type OfferTerms =
  { readonly grantId: string } | { readonly delivery: Delivery | undefined; readonly manifest: string };

/**
 * The sender's side of a content that goes straight to its one receiver. The receiver fetches as usual, and the
 * publisher passes that on to the sender. Whenever that does not work out, the sender stores the content after all.
 */
export class Offer {
  readonly #fileClient: FileClient;
  readonly #content: Content;
  readonly #terms: OfferTerms & { readonly sha256: string };
  readonly #retries: Retries;

  constructor(fileClient: FileClient, content: Content, terms: OfferTerms) {
    this.#fileClient = fileClient;
    this.#content = content;
    this.#terms = { ...terms, sha256: content.sha256 };
    // The mesh has just answered, to take the manifest.
    this.#retries = new Retries({ ...fileClient.options, retryMs: fileClient.options.resumeMs });
  }

  /** Sends what the receiver asks for. Returns true once it has said that it has all, and false if it does not ask. */
  async serve(signal: AbortSignal): Promise<boolean> {
    for (let resumed = false; ; resumed = true) {
      const { write, send, responses } = this.#fileClient.service.Offer({ signal });
      send({ terms: { ...this.#terms, resumed } });
      try {
        for await (const { wanted, collected } of responses) {
          if (collected) return true;
          if (wanted) await this.#send(wanted, write);
        }
        return false;
      } catch (error) {
        if (hasCode(error, "UNIMPLEMENTED")) return false;
        await this.#retries.waitAfter(error, signal);
      }
    }
  }

  /** Uploads the content. Meanwhile it renews the offer, so that a receiver waits however long the upload takes. */
  async store(signal: AbortSignal): Promise<void> {
    const { service, options } = this.#fileClient;
    const renewing = setInterval(() => this.#renew(signal).catch(() => {}), offerRenewalMs);
    try {
      await new FileClient(service, { ...options, retryMs: options.resumeMs, signal }).upload(this.#content);
    } finally {
      clearInterval(renewing);
    }
    if ("grantId" in this.#terms) await this.announceStored(signal);
  }

  /** Lets the member of a push fetch the content, which has been uploaded. */
  async announceStored(signal: AbortSignal): Promise<void> {
    this.#retries.recordProgress();
    for (;;) {
      try {
        return await this.#renew(signal);
      } catch (error) {
        await this.#retries.waitAfter(error, signal);
      }
    }
  }

  async #renew(signal: AbortSignal): Promise<void> {
    await this.#fileClient.service.RenewOffer({ terms: this.#terms }, { signal });
  }

  /** A write fails only if the call has ended, and its responses then say why. */
  async #send(wanted: Wanted, write: (request: OfferRequestInit) => Promise<void>): Promise<void> {
    const wasSent = (request: OfferRequestInit): Promise<boolean> =>
      write(request).then(
        () => true,
        () => false,
      );
    const { offset, length } = wanted;
    const end = Math.min(this.#content.size, length > 0 ? offset + length : Number.POSITIVE_INFINITY);
    for await (const piece of compress(readRange(this.#content, offset, end, pieceBytesFor(wanted)))) {
      if (!(await wasSent(piece))) return;
      this.#retries.recordProgress();
    }
    await wasSent({ end: true });
  }
}
