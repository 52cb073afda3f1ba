import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { isJsonObject } from "@muster/base";
import { MusterError, readTextFile } from "@muster/protocol";

const nonceBytes = 12;
const tagBytes = 16;

/** The part of a job that says how its payloads are kept. */
export interface Secrecy {
  readonly id: string;
  readonly sensitive: boolean;
}

/** Holds the key that Redis never sees. */
export class PayloadCipher {
  readonly #key: Buffer;

  constructor(key: Buffer) {
    this.#key = key;
  }

  static read(path: string): PayloadCipher {
    const text = readTextFile(path).trim();
    if (!/^[0-9a-f]{64}$/.test(text)) throw new MusterError("FAILED_PRECONDITION", `${path} must hold 64 hex digits`);
    return new PayloadCipher(Buffer.from(text, "hex"));
  }

  /** Encrypts a sensitive job's payload with AES-256-GCM, under a key for that job alone. */
  encrypt(job: Secrecy, plain: Buffer): Buffer {
    if (!job.sensitive || plain.length === 0) return plain;
    const nonce = randomBytes(nonceBytes);
    const cipher = createCipheriv("aes-256-gcm", this.#derive(`job ${job.id}`), nonce);
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  decrypt(job: Secrecy, encrypted: Buffer): Buffer {
    if (!job.sensitive) return encrypted;
    try {
      const decipher = createDecipheriv(
        "aes-256-gcm",
        this.#derive(`job ${job.id}`),
        encrypted.subarray(0, nonceBytes),
      );
      decipher.setAuthTag(encrypted.subarray(-tagBytes));
      return Buffer.concat([decipher.update(encrypted.subarray(nonceBytes, -tagBytes)), decipher.final()]);
    } catch (cause) {
      throw new MusterError("DATA_LOSS", `the job ${job.id} was encrypted with another data.key`, { cause });
    }
  }

  /** Stands for some content, whatever the order of its keys. It is keyed, so it cannot confirm a guessed secret. */
  digest(content: object): string {
    const sorted = (_key: string, value: unknown): unknown =>
      isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
    return createHmac("sha256", this.#derive("digest"))
      .update(JSON.stringify(content, sorted))
      .digest("hex")
      .slice(0, 24);
  }

  #derive(purpose: string): Buffer {
    return Buffer.from(hkdfSync("sha256", this.#key, "", purpose, 32));
  }
}
