import { Readable } from "node:stream";
import { checkSha256 } from "@muster/protocol";
import type { Handlers } from "@muster/runtime";
import { mapConcurrently, sha256Of } from "@muster/transfer";
import type { ContentStore } from "./contents.ts";
import { readWhole } from "./read-whole.ts";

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
      return { data: await readWhole(store, "output", sha256) };
    },

    async RemoveSegments({ sha256 }) {
      sha256.forEach(checkSha256);
      await mapConcurrently(sha256, (hash) => store.remove(hash));
      return {};
    },
  };
}
