import { createHash } from "node:crypto";
import { quote } from "@muster/base";
import { invalid, MusterError } from "./error.ts";
import { limits } from "./limits.ts";

/** In the order in which one process starts them. */
export const serviceNames = ["context", "file", "job-result", "automation", "publisher"] as const;
export type ServiceName = (typeof serviceNames)[number];

/** A mesh runs jobs with these alone. */
export const coreServiceNames = serviceNames.filter((name) => name !== "automation");

/** What `muster login` writes. It lies beside `client.json`, which may hold the only administrator's token. */
export const loginFileName = "login.json";

/**
 * Checks a member's id, or the name of a token or a group. Such a name is safe as a file name, as
 * a word of a target and on a terminal.
 */
export function checkName(what: string, name: string): void {
  if (name.length > limits.nameLength) {
    throw invalid(`${what} is ${name.length} characters long, and the limit is ${limits.nameLength}`);
  }
  if (!/^[A-Za-z0-9][\w.-]*$/.test(name)) {
    throw invalid(`${what} ${quote(name)} must begin with a letter or a digit, and hold only those, ".", "_" and "-"`);
  }
}

/** A token's name cannot have an "@", so no person can pass for a token. */
export function isPersonName(name: string): boolean {
  return name.includes("@");
}

/** Wide enough for a directory's `ann@example.com`, and never an option to ssh, sudo or docker. */
export function checkUserName(name: string): void {
  if (name.length > limits.nameLength || !/^\w[\w.@-]*\$?$/.test(name))
    throw invalid(`${quote(name)} is not the name of a user`);
}

export function isUid(text: string): boolean {
  return /^[0-9a-f]{24}$/.test(text);
}

/** A file's mode as people write it: `644` or `0644`. */
export function isOctalMode(text: string): boolean {
  return /^0?[0-7]{3,4}$/.test(text);
}

export function isSha256(value: unknown): boolean {
  return typeof value === "string" && /^[0-9a-f]{64}$/.test(value);
}

export function checkSha256(text: string): void {
  if (!isSha256(text)) throw invalid(`${quote(text)} is not a SHA-256: write 64 hex digits in lower case`);
}

/** The id depends on nothing that is stored, so a retry names the same job even if Redis lost the first try. */
export function jobIdOf(owner: string, requestId: string): string {
  return createHash("sha256")
    .update(JSON.stringify([owner, requestId]))
    .digest("hex")
    .slice(0, 20);
}

/** Job ids become Redis keys and folder names, so nothing else may pass for one. */
export function isJobId(text: string): boolean {
  return /^[0-9a-f]{20}$/.test(text);
}

export function noMatch(target: string): MusterError {
  return new MusterError("NOT_FOUND", `the target ${quote(target)} matches no member`, { reason: "no_members" });
}
