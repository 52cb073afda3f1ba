import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect, type DetailedPeerCertificate } from "node:tls";
import { fingerprintOf, MusterError, parseAddress, reasonOf, tlsNameOf } from "@muster/protocol";

const timeoutMs = 15_000;

/**
 * Gets the mesh's CA from the chain that the server shows, by its fingerprint. The connection proves
 * nothing, since anyone can show a public certificate, so nothing is sent on it: the token goes over
 * a second one, which trusts only this CA.
 */
export async function fetchCa(address: string, fingerprint: string, signal: AbortSignal): Promise<string> {
  const socket = connect({
    ...parseAddress(address),
    servername: tlsNameOf("publisher"),
    ALPNProtocols: ["h2"],
    rejectUnauthorized: false,
  });
  socket.setTimeout(timeoutMs, () => socket.destroy(new Error("it did not answer in time")));
  try {
    await once(socket, "secureConnect", { signal });
  } catch (cause) {
    socket.destroy();
    signal.throwIfAborted();
    const reason = reasonOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new MusterError("UNAVAILABLE", `cannot reach the mesh at ${address}: ${reason}`, { cause });
  }

  const chain = new Set<DetailedPeerCertificate>();
  for (let link = socket.getPeerCertificate(true); link?.raw && !chain.has(link); link = link.issuerCertificate) {
    chain.add(link);
  }
  socket.destroy();
  const ca = [...chain].find((certificate) => fingerprintOf(certificate) === fingerprint);
  if (ca === undefined) {
    throw new MusterError(
      "UNAUTHENTICATED",
      `the server at ${address} is not the mesh that made this token: its CA differs`,
    );
  }
  return new X509Certificate(ca.raw).toString();
}
