import { createHash } from "node:crypto";
import { checkSha256, formatBytes, invalid, limits, MusterError, toMs } from "@muster/protocol";
import { expectCaller, type Handlers, type Logger } from "@muster/runtime";
import type { Contents } from "./contents.ts";
import type { GrantStore } from "./grant-store.ts";

export function fileHandlers(
  contents: Contents,
  grants: GrantStore,
  retentionMs: number,
  log: Logger,
): Handlers<"FileService"> {
  async function missingOf(hashes: string[]): Promise<string[]> {
    if (hashes.length > limits.filesPerJob) {
      throw invalid(`that is ${hashes.length} contents, and the limit is ${limits.filesPerJob} at once`);
    }
    hashes.forEach(checkSha256);
    const present = await Promise.all(hashes.map((hash) => contents.has(hash)));
    return hashes.filter((_, i) => !present[i]);
  }

  return {
    async Upload(requests) {
      const messages = requests[Symbol.asyncIterator]();
      const first = await messages.next();
      if (first.done) throw invalid("an upload needs at least one message, with the content's SHA-256");
      const { sha256 } = first.value;
      checkSha256(sha256);

      let size = 0;
      async function* verified(): AsyncGenerator<Buffer> {
        const hash = createHash("sha256");
        for (let next = first; !next.done; next = await messages.next()) {
          size += next.value.data.length;
          if (size > limits.fileBytes)
            throw invalid(`the content is over the limit of ${formatBytes(limits.fileBytes)}`);
          hash.update(next.value.data);
          yield next.value.data;
        }
        const actual = hash.digest("hex");
        if (actual !== sha256) {
          throw new MusterError("DATA_LOSS", `the upload was announced as ${sha256}, but what arrived is ${actual}`);
        }
      }
      await contents.put(sha256, verified());
      log.info({ sha256, size }, "stored a content");
      return { size };
    },

    async FindMissing({ sha256 }) {
      return { sha256: await missingOf(sha256) };
    },

    async Grant({ sha256, memberUids, waitOnline }) {
      const [missing] = await missingOf(sha256);
      if (missing) throw new MusterError("FAILED_PRECONDITION", `the content ${missing} has not been uploaded`);
      return { grantId: await grants.grant(memberUids, sha256, (toMs(waitOnline) ?? 0) + retentionMs) };
    },

    async *Fetch({ grantId, sha256, offset }, { caller }) {
      const { uid, name } = expectCaller(caller, "agent");
      checkSha256(sha256);
      if (offset < 0 || offset > limits.fileBytes) throw invalid("the offset is outside the content");
      // The answer is the same whether or not the content exists, so a hash tells a member nothing.
      if (!(await grants.allows(grantId, uid, sha256))) {
        log.warn({ member: name, sha256 }, "refused a fetch without a grant");
        throw new MusterError("PERMISSION_DENIED", `no job of this member grants the content ${sha256}`);
      }
      for await (const data of contents.read(sha256, offset)) yield { data };
    },
  };
}
