import { setImmediate } from "node:timers/promises";
import { formatBytes } from "@muster/base";
import { checkSha256, type Delivery, type FetchRequest, hasCode, invalid, limits, MusterError } from "@muster/protocol";
import { type Caller, expectCaller, type Handlers, type Logger, type Retention, scopeOf } from "@muster/runtime";
import { compress, decompress, mapConcurrently, verified } from "@muster/transfer";
import { checkedRead } from "./checked-read.ts";
import type { ContentStore, Contents } from "./contents.ts";
import type { FileStore, Right } from "./file-store.ts";
import type { ModuleRpc } from "./modules.ts";

/** An upload counts against its delivery's limit in advance, in steps of this size. So even tiny uploads use it up. */
const chargeBytes = 4 * 1024 * 1024;

export function fileHandlers(
  contents: Contents,
  files: FileStore,
  retention: Retention,
  log: Logger,
): Omit<Handlers<"FileService">, ModuleRpc> & Handlers<"HoldService"> {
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

  async function storeToRead(caller: Caller, { grantId, sha256, delivery }: FetchRequest): Promise<ContentStore> {
    if (caller.kind === "agent") {
      await demand(
        caller,
        grantId,
        [`fetch:${caller.uid}`, `content:${sha256}`],
        `no job of this member grants the content ${sha256}`,
      );
      return contents.shared;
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
        for (let next = first; !next.done; next = await messages.next()) yield await decompress(next.value);
      }
      let size = 0;
      async function* received(): AsyncGenerator<Buffer> {
        let charged = 0;
        for await (const data of sent()) {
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
      return { sha256: missing, received: Object.fromEntries(fragments.filter(([hash]) => missing.includes(hash))) };
    },

    async *Fetch(request, { caller }) {
      const { sha256, offset, length, acceptDeflated } = request;
      const store = await storeToRead(caller, request);
      checkSha256(sha256);
      if ([offset, length].some((n) => n < 0 || n > limits.fileBytes))
        throw invalid("the range is outside the content");
      const chunks = checkedRead(store, request, log);
      if (acceptDeflated) yield* compress(chunks);
      else for await (const data of chunks) yield { data };
    },

    async Grant({ sha256, namedSha256, members, deliveries, sensitive }, { caller }) {
      const [missing] = await missingOf(contents.shared, sha256, caller, { named: namedSha256 });
      if (missing) {
        const problem = namedSha256.includes(missing)
          ? `the content ${missing} has not been uploaded, or has expired`
          : `the content ${missing} is no longer stored: send the file, or add the module, again`;
        throw new MusterError("FAILED_PRECONDITION", problem);
      }
      const rights = members.flatMap(({ id, uid, hops, gatewayUids }): Right[] => {
        const agents = hops.length > 0 ? gatewayUids : [uid];
        const toFetch = agents.map((agent): Right => `fetch:${agent}`);
        return deliveries
          ? [...toFetch, ...agents.map((agent): Right => `deliver:${agent}:${id}`), `delivery:${id}`]
          : toFetch;
      });
      return {
        grantId: await files.grant([`collect:${expectCaller(caller, "token").uid}`, ...rights], sha256, sensitive),
      };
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
