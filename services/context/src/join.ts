import { createPublicKey, type KeyObject } from "node:crypto";
import { checkName, invalid, MusterError, parseJoinToken, quote } from "@muster/protocol";
import type { Handlers, Logger } from "@muster/runtime";
import { parseTarget, selectMembers } from "@muster/targeting";
import type { CertificateAuthority } from "./certificate-authority.ts";
import type { MemberStore } from "./member-store.ts";
import { hashOf, newUid } from "./secrets.ts";
import type { TokenStore } from "./token-store.ts";

export function joinHandlers(tokens: TokenStore, members: MemberStore, ca: CertificateAuthority, log: Logger) {
  return {
    async Join({ token: text, id, publicKeyPem }, { address }) {
      const token = await tokens.find(hashOf(parseJoinToken(text).secret));
      if (token?.kind !== "join") {
        throw new MusterError("UNAUTHENTICATED", "the join token is unknown: it was revoked, or expired long ago");
      }
      checkName("the id", id);
      if (!(await fitsPattern(id, token.idPattern))) {
        throw new MusterError(
          "PERMISSION_DENIED",
          `the join token is for ids like ${token.idPattern}, and not for ${id}`,
        );
      }
      const key = readPublicKey(publicKeyPem);
      const keyHash = hashOf(key.export({ type: "spki", format: "der" }));
      const uid = await members.join({ tokenHash: token.hash, id, uid: newUid(), keyHash });
      log.info({ member: id, token: token.name, address }, "a member joined");
      return { certificatePem: await ca.issueToAgent(uid, key) };
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

/** Only these characters are allowed, so the pattern is also a target made of one glob. */
export function checkIdPattern(pattern: string): void {
  if (!/^[\w.*?[\]!-]*$/.test(pattern)) throw invalid(`${quote(pattern)} is not a glob on ids, such as "web-*"`);
  if (pattern !== "") parseTarget(pattern, new Map());
}

async function fitsPattern(id: string, pattern: string): Promise<boolean> {
  const matches = await selectMembers(parseTarget(pattern || "*", new Map()), [{ id, labels: {}, facts: {} }]);
  return matches.length > 0;
}

function readPublicKey(pem: string): KeyObject {
  try {
    const key = createPublicKey(pem);
    if (key.asymmetricKeyDetails?.namedCurve === "prime256v1") return key;
  } catch {}
  throw invalid("the public key must be a P-256 key, as PEM");
}
