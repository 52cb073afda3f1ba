// @peculiar/x509 needs this loaded before it.
import "reflect-metadata";
import { createPrivateKey, generateKeyPairSync, type KeyObject, webcrypto, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { join } from "node:path";
import { readTextFile, type ServiceName } from "@muster/protocol";
import { backdatingMs, fingerprintOf, type Subject, subjectUri, tlsNameOf } from "@muster/transport";
import * as x509 from "@peculiar/x509";

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const dayMs = 86_400_000;
const lifetimeMs = 3650 * dayMs;
export const defaultCertificateTtlMs = 30 * dayMs;

export interface KeyAndCertificate {
  readonly key: string;
  readonly cert: string;
}

export function newKeyPair(): { publicKey: KeyObject; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: algorithm.namedCurve });
  return { publicKey, key: String(privateKey.export({ type: "pkcs8", format: "pem" })) };
}

function importSigningKey(pem: string): Promise<webcrypto.CryptoKey> {
  const der = createPrivateKey(pem).export({ type: "pkcs8", format: "der" });
  return webcrypto.subtle.importKey("pkcs8", der, algorithm, false, ["sign"]);
}

const toX509Key = (key: KeyObject): x509.PublicKey => new x509.PublicKey(key.export({ type: "spki", format: "der" }));

const notBefore = (): Date => new Date(Date.now() - backdatingMs);

/** The mesh's own CA. It decides every name in a certificate; a requester gives only a key. */
export class CertificateAuthority {
  readonly pem: string;
  readonly fingerprint: string;
  readonly #certificate: x509.X509Certificate;
  readonly #ttlMs: number;
  readonly #signingKey: webcrypto.CryptoKey;

  private constructor(pem: string, signingKey: webcrypto.CryptoKey, ttlMs: number) {
    this.#ttlMs = ttlMs;
    this.pem = pem;
    this.fingerprint = fingerprintOf(new X509Certificate(pem));
    this.#certificate = new x509.X509Certificate(pem);
    this.#signingKey = signingKey;
  }

  static async generate(): Promise<KeyAndCertificate> {
    const { publicKey, key } = newKeyPair();
    const name = "CN=muster CA";
    const certificate = await x509.X509CertificateGenerator.create({
      subject: name,
      issuer: name,
      notBefore: notBefore(),
      notAfter: new Date(Date.now() + lifetimeMs),
      publicKey: toX509Key(publicKey),
      signingKey: await importSigningKey(key),
      signingAlgorithm: algorithm,
      extensions: [
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
        await x509.SubjectKeyIdentifierExtension.create(toX509Key(publicKey)),
      ],
    });
    return { key, cert: `${certificate.toString("pem")}\n` };
  }

  /** Loads the CA from the context service's folder. What it issues lasts for `ttlMs`. */
  static async load(dir: string, ttlMs = defaultCertificateTtlMs): Promise<CertificateAuthority> {
    const signingKey = await importSigningKey(readTextFile(join(dir, "ca.key")));
    return new CertificateAuthority(readTextFile(join(dir, "ca.pem")), signingKey, ttlMs);
  }

  /** An agent's certificate is a TLS client certificate only, so that no agent can pose as a service. */
  issueToAgent(uid: string, publicKey: KeyObject): Promise<string> {
    return this.#issue({ kind: "agent", uid }, publicKey, [x509.ExtendedKeyUsage.clientAuth], []);
  }

  /** `publicHosts` are the publisher's names, for tools such as grpcurl, which check the name that they dialled. */
  issueToService(name: ServiceName, publicKey: KeyObject, publicHosts: readonly string[]): Promise<string> {
    const usages = [x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth];
    const hosts = new Set([
      tlsNameOf(name),
      ...(name === "publisher" ? publicHosts : []),
      "localhost",
      "127.0.0.1",
      "::1",
    ]);
    return this.#issue({ kind: "service", name }, publicKey, usages, [...hosts]);
  }

  async #issue(subject: Subject, key: KeyObject, usages: string[], hosts: readonly string[]): Promise<string> {
    const certificate = await x509.X509CertificateGenerator.create({
      subject: `CN=muster ${subject.kind} ${subject.kind === "agent" ? subject.uid : subject.name}`,
      issuer: this.#certificate.subject,
      notBefore: notBefore(),
      notAfter: new Date(Math.min(Date.now() + this.#ttlMs, this.#certificate.notAfter.getTime())),
      publicKey: toX509Key(key),
      signingKey: this.#signingKey,
      signingAlgorithm: algorithm,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension(usages),
        await x509.AuthorityKeyIdentifierExtension.create(this.#certificate.publicKey),
        new x509.SubjectAlternativeNameExtension([
          { type: "url", value: subjectUri(subject) },
          ...hosts.map((value) => ({ type: isIP(value) ? ("ip" as const) : ("dns" as const), value })),
        ]),
      ],
    });
    return `${certificate.toString("pem")}\n`;
  }
}
