import { hasCode, MusterError } from "@muster/protocol";
import { gather, sha256Of } from "@muster/transfer";
import { largestMessageBytes } from "@muster/transport";
import type { ContentStore } from "./contents.ts";

/** Reads and checks a content that nobody could upload again. `folder` is the store's, for the error. */
export async function readWhole(store: ContentStore, folder: string, sha256: string): Promise<Buffer> {
  const data = await gather(store.read(sha256, 0, 0), largestMessageBytes).catch((error: unknown) => {
    if (!hasCode(error, "NOT_FOUND")) throw error;
  });
  if (data && sha256Of(data) === sha256) return data;
  const name = `${folder}/${sha256.slice(0, 2)}/${sha256}`;
  throw new MusterError("DATA_LOSS", `the file service's ${name} is ${data ? "damaged" : "missing"}`);
}
