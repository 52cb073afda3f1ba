// Hides a content from the file service. The key is sent in a sensitive job's arguments, which are encrypted, and is
// used for only one content. The cipher need not authenticate: the content is fetched by its SHA-256, which shows any
// change.
import { createCipheriv } from "node:crypto";
import { invalid } from "@muster/protocol";

/** Encrypts, or decrypts, which with a counter mode is the same. The key is 64 hex digits. */
export async function* applyCipher(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  key: string,
): AsyncGenerator<Buffer> {
  if (!/^[0-9a-f]{64}$/.test(key)) throw invalid("the key must be 64 hex digits");
  const cipher = createCipheriv("aes-256-ctr", Buffer.from(key, "hex"), Buffer.alloc(16));
  for await (const chunk of chunks) yield cipher.update(chunk);
}
