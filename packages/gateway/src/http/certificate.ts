import { createPrivateKey, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext } from "node:tls";
import { messageOf } from "@muster/base";
import { invalid, readTextFile } from "@muster/protocol";
import type { WebConfig } from "@muster/runtime";
import { tlsNameOf } from "@muster/transport";

type Files = NonNullable<WebConfig["tls"]>;

/** The operator's certificate and key, as their files have them. */
export class Certificate {
  pems = { cert: "", key: "" };
  readonly #files: Files;
  #leaf: X509Certificate | undefined;

  constructor(files: Files) {
    this.#files = files;
    this.reload();
  }

  /** Returns whether the files have changed. If they cannot be used, it throws and keeps what it had. */
  reload(): boolean {
    const { certFile, keyFile } = this.#files;
    const pems = { cert: readTextFile(certFile), key: readTextFile(keyFile) };
    if (this.#leaf && pems.cert === this.pems.cert && pems.key === this.pems.key) return false;
    try {
      createSecureContext(pems);
      const leaf = new X509Certificate(pems.cert);
      if (!leaf.checkPrivateKey(createPrivateKey(pems.key))) throw new Error("the key is another certificate's");
      [this.#leaf, this.pems] = [leaf, pems];
    } catch (error) {
      const needed = "a certificate and its key, in PEM form and with no passphrase";
      throw invalid(`${certFile} and ${keyFile} must be ${needed}: ${messageOf(error)}`);
    }
    return true;
  }

  isFor(host: string): boolean {
    return (isIP(host) ? this.#leaf?.checkIP(host) : this.#leaf?.checkHost(host)) !== undefined;
  }

  /** Its first name that is no wildcard. For the publisher's own certificate, that is the first `--host` of `init`. */
  get firstName(): string | undefined {
    const entries = this.#leaf?.subjectAltName?.split(", ") ?? [];
    // The mesh's CA puts that host, which may be an address, after a name that only muster can resolve.
    const internal = entries.indexOf(`DNS:${tlsNameOf("publisher")}`);
    const [candidates, form] =
      internal < 0 ? [entries, /^DNS:([\w.-]+)$/] : [entries.slice(internal + 1), /^(?:DNS|IP Address):([\w.:-]+)$/];
    return candidates.map((entry) => form.exec(entry)?.[1]).find(Boolean);
  }
}
