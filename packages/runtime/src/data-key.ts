import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { isJsonObject } from "@muster/base";
import { MusterError, readTextFile } from "@muster/protocol";

const nonceBytes = 12;
const tagBytes = 16;

export function readDataKey(path: string): Buffer {
  const text = readTextFile(path).trim();
  if (!/^[0-9a-f]{64}$/.test(text)) throw new MusterError("FAILED_PRECONDITION", `${path} must hold 64 hex digits`);
  return Buffer.from(text, "hex");
}

/** Holds the key that Redis never sees. */
export class DataKey {
  readonly #key: Buffer;
  readonly #digestKey: Buffer;

  constructor(key: Buffer) {
    this.#key = key;
    this.#digestKey = this.#derive("digest");
  }

  /** Encrypts with AES-256-GCM, under a key for this subject alone, such as "job ID". */
  encrypt(subject: string, plain: Buffer): Buffer {
    const nonce = randomBytes(nonceBytes);
    const cipher = createCipheriv("aes-256-gcm", this.#derive(subject), nonce);
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  decrypt(subject: string, encrypted: Buffer): Buffer {
    try {
      const decipher = createDecipheriv("aes-256-gcm", this.#derive(subject), encrypted.subarray(0, nonceBytes));
      decipher.setAuthTag(encrypted.subarray(-tagBytes));
      return Buffer.concat([decipher.update(encrypted.subarray(nonceBytes, -tagBytes)), decipher.final()]);
    } catch (cause) {
      throw new MusterError("DATA_LOSS", `the ${subject} was encrypted with another data.key`, { cause });
    }
  }

  /** As `encrypt`, from JSON to text. */
  encryptJson(subject: string, value: unknown): string {
    return this.encrypt(subject, Buffer.from(JSON.stringify(value))).toString("base64");
  }

  decryptJson<Value>(subject: string, encrypted: string): Value {
    return JSON.parse(String(this.decrypt(subject, Buffer.from(encrypted, "base64"))));
  }

  /** Stands for some content, whatever the order of its keys. It is keyed, so it cannot confirm a guessed secret. */
  digest(content: object): string {
    const sorted = (_key: string, value: unknown): unknown =>
      isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
    return createHmac("sha256", this.#digestKey).update(JSON.stringify(content, sorted)).digest("hex").slice(0, 24);
  }

  #derive(purpose: string): Buffer {
    return Buffer.from(hkdfSync("sha256", this.#key, "", purpose, 32));
  }
}
