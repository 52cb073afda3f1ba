import { DataKey, readDataKey } from "@muster/runtime";

/** The part of a job that says how its payloads are kept. */
export interface Secrecy {
  readonly id: string;
  readonly sensitive: boolean;
}

/** Encrypts the payloads of sensitive jobs, each under a key of its own, and leaves those of other jobs as they are. */
export class PayloadCipher {
  readonly #key: DataKey;

  constructor(key: Buffer) {
    this.#key = new DataKey(key);
  }

  static read(path: string): PayloadCipher {
    return new PayloadCipher(readDataKey(path));
  }

  encrypt(job: Secrecy, plain: Buffer): Buffer {
    return job.sensitive && plain.length > 0 ? this.#key.encrypt(`job ${job.id}`, plain) : plain;
  }

  decrypt(job: Secrecy, encrypted: Buffer): Buffer {
    return job.sensitive ? this.#key.decrypt(`job ${job.id}`, encrypted) : encrypted;
  }

  digest(content: object): string {
    return this.#key.digest(content);
  }
}
