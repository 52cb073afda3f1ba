import { constants } from "node:crypto";
import type { SecureContextOptions } from "node:tls";
import { ServerCredentials } from "@grpc/grpc-js";
import type { Identity } from "../identity.ts";

/**
 * TLS that asks for a client certificate without demanding one, so that one port serves agents and
 * bearer tokens alike; `createSsl` can only demand it or never ask. A certificate that does not
 * verify is never shown to a handler, so its sender is anonymous.
 */
export class MeshCredentials extends ServerCredentials {
  constructor(identity: Identity) {
    super({ requestCert: true, rejectUnauthorized: false }, contextOf(identity));
  }

  /** For new connections. Those that are open go on. */
  use(identity: Identity): void {
    this.updateSecureContextOptions(contextOf(identity));
  }

  override _equals(other: ServerCredentials): boolean {
    return this === other;
  }
}

/** The CA goes out with the certificate, for a joining agent to match against its token. */
function contextOf({ ca, cert, key }: Identity): SecureContextOptions {
  // No client resumes a session, and for each ticket OpenSSL would parse the client's certificate again.
  return { ca, cert: cert + ca, key, secureOptions: constants.SSL_OP_NO_TICKET };
}
