import { quote } from "@muster/base";
import { checkName, invalid, MusterError } from "@muster/protocol";
import type { Handlers, Logger } from "@muster/runtime";
import { parseTarget, selectMembers } from "@muster/targeting";
import { parseJoinToken } from "@muster/transport";
import type { AuditStore } from "./audit-store.ts";
import type { CertificateAuthority } from "./certificate-authority.ts";
import type { MemberStore } from "./member-store.ts";
import { keyHashOf, readPublicKey } from "./public-keys.ts";
import { hashOf, newUid } from "./secrets.ts";
import type { TokenStore } from "./token-store.ts";

export function joinHandlers(
  tokens: TokenStore,
  members: MemberStore,
  ca: CertificateAuthority,
  audit: AuditStore,
  log: Logger,
) {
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
      const uid = await members.join({ tokenHash: token.hash, id, uid: newUid(), keyHash: keyHashOf(key) });
      await audit.record([{ who: `token ${token.name}`, address, action: "Join", members: [id] }]);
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
