import { createHash, randomBytes } from "node:crypto";

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** The prefix lets secret scanners find a leaked one, and keeps it from looking like an option. */
export function newApiToken(): string {
  return `muster-api.${newSecret()}`;
}

/** A secret has 256 random bits, so a plain hash is enough to store it safely. */
export function hashOf(secret: string | Buffer): string {
  return createHash("sha256").update(secret).digest("hex");
}

export function newUid(): string {
  return randomBytes(12).toString("hex");
}
