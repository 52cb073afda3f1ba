import { Readable } from "node:stream";
import { checkSha256, hasCode, MusterError } from "@muster/protocol";
import type { Handlers } from "@muster/runtime";
import { gather, mapConcurrently, sha256Of } from "@muster/transfer";
import { largestMessageBytes } from "@muster/transport";
import type { ContentStore } from "./contents.ts";

/** Keeps the output that job-result has moved out of Redis. Only job-result knows when a segment may go. */
export function segmentHandlers(store: ContentStore): Handlers<"SegmentService"> {
  return {
    async PutSegment({ data }) {
      const sha256 = sha256Of(data);
      await store.put(sha256, "job-result", Readable.from([data]));
      return { sha256 };
    },

    async GetSegment({ sha256 }) {
      checkSha256(sha256);
      const data = await gather(store.read(sha256, 0, 0), largestMessageBytes).catch((error: unknown) => {
        if (!hasCode(error, "NOT_FOUND")) throw error;
      });
      if (data && sha256Of(data) === sha256) return { data };
      const name = `output/${sha256.slice(0, 2)}/${sha256}`;
      throw new MusterError("DATA_LOSS", `the file service's ${name} is ${data ? "damaged" : "missing"}`);
    },

    async RemoveSegments({ sha256 }) {
      sha256.forEach(checkSha256);
      await mapConcurrently(sha256, (hash) => store.remove(hash));
      return {};
    },
  };
}
