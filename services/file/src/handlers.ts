import { setImmediate } from "node:timers/promises";
import { formatBytes, widenHeapFor } from "@muster/base";
import {
  checkSha256,
  type Delivery,
  type FetchRequest,
  hasCode,
  invalid,
  limits,
  MusterError,
  offerRenewalMs,
} from "@muster/protocol";
import { type Caller, expectCaller, type Handlers, type Logger, type Retention, scopeOf } from "@muster/runtime";
import { compress, decompress, mapConcurrently, pieceBytesFor, verified } from "@muster/transfer";
import { checkedRead } from "./checked-read.ts";
import type { ContentStore, Contents } from "./contents.ts";
import { DeflatedPieces } from "./deflated-pieces.ts";
import type { FileStore, Right } from "./file-store.ts";
import type { ModuleRpc } from "./modules.ts";

/** An upload counts against its delivery's limit in advance, in steps of this size. So even tiny uploads use it up. */
const chargeBytes = 4 * 1024 * 1024;

type PublisherRpc = "Offer" | "AwaitOffer" | "EndOffer";

export function fileHandlers(
  contents: Contents,
  files: FileStore,
  retention: Retention,
  log: Logger,
): Omit<Handlers<"FileService">, ModuleRpc | PublisherRpc> & Handlers<"HoldService"> & Handlers<"GrantService"> {
  const deflatedPieces = new DeflatedPieces();

  /** A refusal is the same whether or not a content exists, so a hash tells a member nothing. */
  async function demand(caller: Caller, grantId: string, rights: Right[], refusal: string): Promise<void> {
    if (await files.allows(grantId, ...rights)) return;
    log.warn(
      { [caller.kind === "agent" ? "member" : "token"]: "name" in caller && caller.name },
      `refused: ${refusal}`,
    );
    throw new MusterError("PERMISSION_DENIED", refusal);
  }

  /** Only an operator adds to what jobs can name. What an agent sends is kept apart, under its job's grant. */
  async function storeToWrite(
    caller: Caller,
    delivery: Delivery | null,
  ): Promise<{ store: ContentStore; uploader: string }> {
    if (caller.kind !== "agent") return { store: contents.shared, uploader: expectCaller(caller, "token").uid };
    const { grantId = "", memberId = "" } = delivery ?? {};
    await demand(caller, grantId, [`deliver:${caller.uid}:${memberId}`], "no job of this member lets it send files");
    return { store: contents.delivery(grantId, memberId), uploader: caller.uid };
  }

  /** Returns undefined for a content that the job's publisher has offered, and has not stored. */
  async function storeToRead(
    caller: Caller,
    { grantId, sha256, delivery }: FetchRequest,
  ): Promise<ContentStore | undefined> {
    if (caller.kind === "agent") {
      const refusal = `no job of this member grants the content ${sha256}`;
      if (await files.allows(grantId, `fetch:${caller.uid}`, `content:${sha256}`)) return contents.shared;
      await demand(caller, grantId, [`fetch:${caller.uid}`, `offered:${sha256}`], refusal);
      return undefined;
    }
    const { grantId: id = "", memberId = "" } = delivery ?? {};
    const rights: Right[] = [`collect:${expectCaller(caller, "token").uid}`, `delivery:${memberId}`];
    await demand(caller, id, rights, "no job of this token has such a delivery, or it has expired");
    return contents.delivery(id, memberId);
  }

  /**
   * For a token with a scope, knowing a hash is not enough: a content in `named` counts as missing unless that token
   * uploaded it.
   */
  async function missingOf(
    store: ContentStore,
    hashes: string[],
    caller: Caller,
    { named = hashes, sizes = {} }: { named?: string[]; sizes?: Record<string, number> },
  ): Promise<string[]> {
    if (hashes.length > limits.filesPerJob) {
      throw invalid(`that is ${hashes.length} contents, and the limit is ${limits.filesPerJob} at once`);
    }
    hashes.forEach(checkSha256);
    const foreign = new Set(scopeOf(caller) ? await files.notUploadedBy(expectCaller(caller, "token").uid, named) : []);
    // The retention time restarts first, so that a content that is found is still there when its job is published.
    if (store === contents.shared) await files.keep(hashes);
    const present = await mapConcurrently(hashes, async (hash) => {
      const size = foreign.has(hash) ? undefined : await store.sizeOf(hash);
      // A caller who is wrong about the size only wastes an upload: the stored copy stays until a good one has arrived.
      return size !== undefined && size === (sizes[hash] ?? size);
    });
    return hashes.filter((_, i) => !present[i]);
  }

  return {
    async Upload(requests, { caller, signal }) {
      const messages = requests[Symbol.asyncIterator]();
      const first = await messages.next();
      if (first.done) throw invalid("an upload needs at least one message, with the content's SHA-256");
      const { sha256, offset, delivery } = first.value;
      const { store, uploader } = await storeToWrite(caller, delivery);
      checkSha256(sha256);

      async function* sent(): AsyncGenerator<Buffer> {
        if (offset > 0) yield* store.readFragment(sha256, uploader, offset);
        for (let next = first; !next.done; next = await messages.next()) {
          const data = await decompress(next.value);
          deflatedPieces.note(next.value, data);
          yield data;
        }
      }
      let size = 0;
      async function* received(): AsyncGenerator<Buffer> {
        let charged = 0;
        for await (const data of sent()) {
          widenHeapFor(data);
          size += data.length;
          if (size > limits.fileBytes)
            throw invalid(`the upload is over the limit of ${formatBytes(limits.fileBytes)}`);
          for (; delivery && store !== contents.shared && charged <= size; charged += chargeBytes)
            await files.charge(delivery, chargeBytes);
          yield data;
        }
        // A connection that dies looks like the end of its stream, for a moment.
        await setImmediate();
        signal.throwIfAborted();
        if (store === contents.shared) await files.keep([sha256]);
      }
      try {
        await store.put(sha256, uploader, verified(received(), sha256));
      } catch (error) {
        if (hasCode(error, "DATA_LOSS", "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED") && !signal.aborted)
          await store.dropFragments(sha256, uploader);
        throw error;
      }
      await store.dropFragments(sha256, uploader);
      if (scopeOf(caller)) await files.noteUploader(sha256, uploader);
      // The log omits the hash, which would confirm a guess at a short secret.
      log.info({ size, resumedAt: offset || undefined, member: delivery?.memberId }, "stored a content");
      return { size };
    },

    async FindMissing({ sha256, delivery, sizes }, { caller }) {
      const { store, uploader } = await storeToWrite(caller, delivery);
      const missing = await missingOf(store, sha256, caller, { sizes });
      const fragments = missing.length > 0 ? [...(await store.fragments(uploader))] : [];
      const received = Object.fromEntries(fragments.filter(([hash]) => missing.includes(hash)));
      return { sha256: missing, received, takesOffers: true };
    },

    async *Fetch(request, { caller }) {
      const { sha256, offset, length, acceptDeflated, acceptOffered, delivery } = request;
      const store = await storeToRead(caller, request);
      checkSha256(sha256);
      if ([offset, length].some((n) => n < 0 || n > limits.fileBytes))
        throw invalid("the range is outside the content");
      if (store === undefined) throw notYetStored(await files.offerAgeMs(request.grantId, ""));
      try {
        const chunks = checkedRead(store, request, log, pieceBytesFor(request));
        if (acceptDeflated) yield* compress(chunks, deflatedPieces.deflate);
        else for await (const data of chunks) yield { data };
      } catch (error) {
        if (!hasCode(error, "NOT_FOUND")) throw error;
        if (!delivery || store === contents.shared) throw new MusterError("NOT_FOUND", noLongerStored(sha256));
        if (!acceptOffered) throw error;
        const ageMs = await files.offerAgeMs(delivery.grantId, delivery.memberId);
        throw ageMs === undefined ? error : notYetStored(ageMs);
      }
    },

    async CheckFetch({ fetch }, { caller }) {
      if (fetch === null) throw invalid("the request has no fetch");
      await storeToRead(caller, fetch);
      return {};
    },

    async RenewOffer({ terms }, { caller }) {
      if (terms === null) throw invalid("the request has no terms");
      const { grantId, delivery, sha256 } = terms;
      const { store, uploader } = await storeToWrite(caller, delivery);
      checkSha256(sha256);
      if (caller.kind === "agent" && delivery) {
        await files.renewOffer(delivery.grantId, delivery.memberId);
        return {};
      }
      if (delivery) throw invalid("only an agent offers a delivery");
      await demand(caller, grantId, [`collect:${uploader}`], "this token has no such job, or it has expired");
      // A repeated request gets the first one's job, which may have been given a stored content.
      if (!(await files.allows(grantId, `offered:${sha256}`))) return {};
      await files.renewOffer(grantId, "");
      if ((await missingOf(store, [sha256], caller, {})).length === 0) await files.extend(grantId, sha256);
      return {};
    },

    async Grant({ sha256: all, namedSha256, offeredSha256, members, deliveries, sensitive }, { caller }) {
      const sha256 = all.filter((hash) => hash !== offeredSha256);
      const offered: Right[] = sha256.length < all.length ? [`offered:${offeredSha256}`] : [];
      if (sensitive && offered.length > 0) throw invalid("a sensitive job's files must be uploaded first");
      const [missing] = await missingOf(contents.shared, sha256, caller, { named: namedSha256 });
      if (missing) {
        const problem = namedSha256.includes(missing)
          ? `the content ${missing} has not been uploaded, or has expired`
          : noLongerStored(missing);
        throw new MusterError("FAILED_PRECONDITION", problem);
      }
      const rights = members.flatMap(({ id, uid, hops, gatewayUids }): Right[] => {
        const agents = hops.length > 0 ? gatewayUids : [uid];
        const toFetch = agents.map((agent): Right => `fetch:${agent}`);
        return deliveries
          ? [...toFetch, ...agents.map((agent): Right => `deliver:${agent}:${id}`), `delivery:${id}`]
          : toFetch;
      });
      const toCollect: Right = `collect:${expectCaller(caller, "token").uid}`;
      return { grantId: await files.grant([toCollect, ...offered, ...rights], sha256, sensitive) };
    },

    async HoldContents({ holdId, sha256 }, { caller }) {
      const [missing] = await missingOf(contents.shared, sha256, caller, {});
      if (missing)
        throw new MusterError("FAILED_PRECONDITION", `the content ${missing} has not been uploaded, or has expired`);
      await files.hold(holdId, sha256);
      return {};
    },

    async ReleaseHold({ holdId }) {
      await files.release(holdId);
      return {};
    },

    async Sweep({ openGrantIds }) {
      await files.sweep(openGrantIds, retention, async ({ grants, hashes }) => {
        for (const id of grants) await contents.removeDeliveries(id);
        for (const hash of hashes) await contents.shared.remove(hash);
      });
      return {};
    },
  };
}

function noLongerStored(sha256: string): string {
  return `the content ${sha256} is no longer stored: send the file, or add the module, again`;
}

/** For a fetch of an offered content. Its receiver keeps trying for a while even if the sender is gone. */
function notYetStored(offerAgeMs = Number.POSITIVE_INFINITY): MusterError {
  return offerAgeMs < 3 * offerRenewalMs
    ? new MusterError("UNAVAILABLE", "the content is still being sent", { reason: "content_on_its_way" })
    : new MusterError("UNAVAILABLE", "the content was being sent straight through, and its sender has gone away");
}
