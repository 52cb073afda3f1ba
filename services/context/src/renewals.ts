import { MusterError, type RenewCertificateRequestInit, type RenewCertificateResponse } from "@muster/protocol";
import { type Caller, expectCaller } from "@muster/runtime";
import type { CertificateAuthority } from "./certificate-authority.ts";
import type { Directory } from "./directory.ts";
import { keyHashOf, readPublicKey } from "./public-keys.ts";

/** The subject is always the caller's own. `hosts` are the publisher's names. */
export function renewer(ca: CertificateAuthority, directory: Directory, hosts: readonly string[]) {
  return async (
    { publicKeyPem = "" }: RenewCertificateRequestInit,
    caller: Caller,
  ): Promise<RenewCertificateResponse> => {
    const key = readPublicKey(publicKeyPem);
    if (caller.kind === "service") return { certificatePem: await ca.issueToService(caller.name, key, hosts) };
    const { uid } = expectCaller(caller, "agent");
    await directory.refresh();
    if (directory.find(uid)?.stored.keyHash !== keyHashOf(key)) {
      throw new MusterError("PERMISSION_DENIED", "that is not the key that this machine joined with");
    }
    return { certificatePem: await ca.issueToAgent(uid, key) };
  };
}
