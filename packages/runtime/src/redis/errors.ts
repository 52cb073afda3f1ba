import { messageOf } from "@muster/base";
import { type ErrorCode, MusterError } from "@muster/protocol";

/**
 * The code of an error that Redis replied with, such as NOSCRIPT, and the text after it. The code is the first word,
 * but Redis 6 wraps an error that a script met in a plain ERR, and ioredis wraps a cluster's last redirection.
 */
export function parseReply(error: unknown): { readonly code: string; readonly text: string } {
  const unwrapped = messageOf(error).replace(
    /^ERR Error running script .*?: -|^Too many Cluster redirections\. Last error: ReplyError: /s,
    "",
  );
  const [, code = "", text = ""] = /^([A-Z]+) (.*)/s.exec(unwrapped) ?? [];
  return { code, text };
}

export const hasRedisCode = (error: unknown, ...codes: string[]): boolean => codes.includes(parseReply(error).code);

export const isDatabaseRefused = (error: unknown): boolean =>
  (error as { command?: { name: string } } | undefined)?.command?.name === "select";

const refusingCodes = "MISCONF LOADING BUSY READONLY NOREPLICAS MASTERDOWN NOAUTH CLUSTERDOWN UNBLOCKED".split(" ");

/** No release of Redis has a code for a script that lacks a right, so only its text can tell. */
const missingRightInScript = /(?:ACL failure in script: |(?=The user executing the script ))(.*)/;

/** Leaves out the rest of Redis's explanation, and the script's hash. */
const firstSentence = (text: string): string => text.replace(/(\. | script: \w+,).*/s, "");

/** Turns what ioredis threw into a MusterError. A fault in a script stays as it is. `where` names the Redis. */
export function explainRedisError(cause: unknown, where: string): unknown {
  if (cause instanceof MusterError) return cause;
  const { code, text } = parseReply(cause);
  const failure = (status: ErrorCode, sentence: string): MusterError => new MusterError(status, sentence, { cause });

  if (["ASK", "MOVED", "TRYAGAIN"].includes(code))
    return failure("UNAVAILABLE", `${where} is moving the mesh's keys to another node`);
  if (!(cause instanceof Error) || cause.name !== "ReplyError") {
    return failure("UNAVAILABLE", `the mesh cannot reach ${where}`);
  }
  // See `refuse` in lua/prelude.lua.
  if (code === "MUSTER") {
    const [status, ...words] = text.split(" ");
    return new MusterError(status as ErrorCode, words.join(" "));
  }
  if (code === "OOM") {
    return failure("RESOURCE_EXHAUSTED", `${where} has reached its memory limit, so the mesh takes no new work`);
  }
  const right = code === "NOPERM" ? text : missingRightInScript.exec(text)?.[1];
  if (right) {
    const advice = "give it the keys and channels muster:*, and the commands in docs/production.md";
    return failure("FAILED_PRECONDITION", `the user of ${where} lacks a right (${firstSentence(right)}): ${advice}`);
  }
  if (refusingCodes.includes(code))
    return failure("UNAVAILABLE", `${where} refuses to work: ${code} ${firstSentence(text)}`);
  return cause;
}
