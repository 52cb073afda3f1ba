import { createHash, type X509Certificate } from "node:crypto";
import { invalid, type ServiceName, serviceNames } from "@muster/protocol";

/**
 * The name that a service's certificate carries and its callers check, whatever address they
 * dialled. The CA is the mesh's own, and gives these names to nothing else.
 */
export function tlsNameOf(service: ServiceName): string {
  return `${service}.muster.internal`;
}

/** Who a certificate stands for. It is written in the certificate as a URI. */
export type Subject =
  { readonly kind: "service"; readonly name: ServiceName } | { readonly kind: "agent"; readonly uid: string };

export function subjectUri(subject: Subject): string {
  return `muster://${subject.kind}/${subject.kind === "agent" ? subject.uid : subject.name}`;
}

/** Reads the subject from a certificate's alternative names, as Node prints them. */
export function parseSubject(altNames: string): Subject | undefined {
  const [, kind, value = ""] = /(?:^|, )URI:muster:\/\/(agent|service)\/([\w-]+)(?:,|$)/.exec(altNames) ?? [];
  if (kind === "agent") return { kind, uid: value };
  const name = serviceNames.find((service) => service === value);
  return name && { kind: "service", name };
}

export function fingerprintOf(certificate: Pick<X509Certificate, "raw">): string {
  return createHash("sha256").update(certificate.raw).digest("base64url");
}

/** All that a new machine needs to find the mesh, trust it and be let in. */
export interface JoinToken {
  readonly address: string;
  readonly caFingerprint: string;
  readonly secret: string;
}

export function formatJoinToken({ address, caFingerprint, secret }: JoinToken): string {
  return `muster-join.${Buffer.from(address).toString("base64url")}.${caFingerprint}.${secret}`;
}

export function parseJoinToken(text: string): JoinToken {
  const [, address, caFingerprint, secret] = /^muster-join\.([\w-]+)\.([\w-]{43})\.([\w-]{43})$/.exec(text) ?? [];
  if (!address || !caFingerprint || !secret) {
    throw invalid("that is not a join token, or only part of one: make one with `muster token create join`");
  }
  return { address: Buffer.from(address, "base64url").toString(), caFingerprint, secret };
}
