import { X509Certificate } from "node:crypto";
import type { DetailedPeerCertificate } from "node:tls";
import { describeError } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { dialTargetOf, fingerprintOf, probeTls } from "@muster/transport";

/**
 * Finds the mesh's CA, by its fingerprint, in the chain that the server presents. Anyone can present a public
 * certificate, so this connection proves nothing and nothing is sent on it. The token goes over a second connection,
 * which trusts only this CA.
 */
export async function fetchCa(address: string, fingerprint: string, signal: AbortSignal): Promise<string> {
  const target = dialTargetOf(address, true);
  const socket = await probeTls(target, { signal }).catch((cause: unknown) => {
    signal.throwIfAborted();
    throw new MusterError("UNAVAILABLE", `cannot reach the mesh at ${target.name}: ${describeError(cause)}`, { cause });
  });

  const chain = new Set<DetailedPeerCertificate>();
  for (let link = socket.getPeerCertificate(true); link?.raw && !chain.has(link); link = link.issuerCertificate) {
    chain.add(link);
  }
  socket.destroy();
  const ca = [...chain].find((certificate) => fingerprintOf(certificate) === fingerprint);
  if (ca === undefined) {
    throw new MusterError(
      "UNAUTHENTICATED",
      `the server at ${target.name} is not the mesh that made this token: its CA differs`,
    );
  }
  return new X509Certificate(ca.raw).toString();
}
