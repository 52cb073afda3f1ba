import { createHash, randomBytes } from "node:crypto";

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** A prefix lets secret scanners find a leaked secret, and keeps it from looking like an option. */
export const secretPrefixes = { api: "muster-api.", session: "muster-session.", link: "muster-link." } as const;

export function newApiToken(): string {
  return secretPrefixes.api + newSecret();
}

/** Someone may give a secret in place of its name, and no message may repeat it. */
export function isSecret(text: string): boolean {
  return ["muster-join.", ...Object.values(secretPrefixes)].some((prefix) => text.startsWith(prefix));
}

/** A secret has 256 random bits, so a plain hash is enough to store it safely. */
export function hashOf(secret: string | Buffer): string {
  return createHash("sha256").update(secret).digest("hex");
}

export function newUid(): string {
  return randomBytes(12).toString("hex");
}
