import { ServerCredentials } from "@grpc/grpc-js";
import type { Identity } from "./identity.ts";

/**
 * TLS that asks for a client certificate without demanding one, so that one port serves agents and
 * bearer tokens alike; `createSsl` can only demand it or never ask. A certificate that does not
 * verify is never shown to a handler, so its sender is anonymous.
 */
export class MeshCredentials extends ServerCredentials {
  constructor({ ca, cert, key }: Identity) {
    // The CA goes out with the certificate, for a joining agent to match against its token.
    super({ requestCert: true, rejectUnauthorized: false }, { ca, cert: cert + ca, key });
  }

  override _equals(other: ServerCredentials): boolean {
    return this === other;
  }
}
