import { messageOf } from "@muster/base";
import { type ErrorCode, MusterError } from "@muster/protocol";

// Redis begins an error with its code. Redis 6 puts that further in if a script met the error, and
// no release has a code for a script that lacks a right.

export const isScriptMissing = (error: unknown): boolean => messageOf(error).startsWith("NOSCRIPT");

export const isOutOfMemory = (error: unknown): boolean => /\bOOM command/.test(messageOf(error));

export const isWrongPassword = (error: unknown): boolean => /WRONGPASS|NOAUTH|invalid password/.test(messageOf(error));

export const isDatabaseRefused = (error: unknown): boolean =>
  (error as { command?: { name: string } } | undefined)?.command?.name === "select";

const lacksRight = /(?:\bNOPERM |ACL failure in script: |(?=The user executing the script ))(.*?)(?= script: \w+,|$)/;
const isMoving = /^(ASK|MOVED|TRYAGAIN) |Last error: ReplyError: (ASK|MOVED|TRYAGAIN) /;
const refusesWork =
  /\b(MISCONF|LOADING|BUSY|READONLY|NOREPLICAS|MASTERDOWN|NOAUTH|CLUSTERDOWN|UNBLOCKED) .*?(?=\. | script: |$)/;

/** Turns what ioredis threw into a MusterError. A fault in a script stays as it is. `where` names the Redis. */
export function explainRedisError(cause: unknown, where: string): unknown {
  if (cause instanceof MusterError) return cause;
  const message = messageOf(cause);
  const failure = (code: ErrorCode, sentence: string): MusterError => new MusterError(code, sentence, { cause });

  if (isMoving.test(message)) return failure("UNAVAILABLE", `${where} is moving the mesh's keys to another node`);
  if (!(cause instanceof Error) || cause.name !== "ReplyError") {
    return failure("UNAVAILABLE", `the mesh cannot reach ${where}`);
  }
  const [, code, sentence] = /^MUSTER (\w+) (.*)/s.exec(message) ?? [];
  if (code && sentence) return new MusterError(code as ErrorCode, sentence);
  if (isOutOfMemory(cause)) {
    return failure("RESOURCE_EXHAUSTED", `${where} has reached its memory limit, so the mesh takes no new work`);
  }
  const [, right] = lacksRight.exec(message) ?? [];
  if (right) {
    const advice = "give it the keys and channels muster:*, and the commands in docs/production.md";
    return failure("FAILED_PRECONDITION", `the user of ${where} lacks a right (${right}): ${advice}`);
  }
  const [trouble] = refusesWork.exec(message) ?? [];
  return trouble ? failure("UNAVAILABLE", `${where} refuses to work: ${trouble}`) : cause;
}
