import { expect, test } from "vitest";
import { explainRedisError } from "./errors.ts";

const reply = (message: string) => Object.assign(new Error(message), { name: "ReplyError" });
const inRedis6 = (message: string) =>
  reply(`ERR Error running script (call to f_0a): @user_script:7: @user_script: 7: ${message}`);

test.each([
  [reply("MUSTER NOT_FOUND there is no group OOM command"), "NOT_FOUND", "there is no group OOM command"],
  [reply("MUSTER NOT_FOUND no x: Last error: ReplyError: ASK 1"), "NOT_FOUND", "no x: Last error: ReplyError: ASK 1"],
  [reply("OOM command not allowed when used memory > 'maxmemory'."), "RESOURCE_EXHAUSTED", "memory limit"],
  [inRedis6("-OOM command not allowed when used memory > 'maxmemory'."), "RESOURCE_EXHAUSTED", "memory limit"],
  [reply("LOADING Redis is loading the dataset in memory"), "UNAVAILABLE", "R refuses to work: LOADING Redis is"],
  [inRedis6("-READONLY You can't write against a read only replica."), "UNAVAILABLE", "READONLY You can't write"],
  [reply("TRYAGAIN Multiple keys request during rehashing of slot"), "UNAVAILABLE", "is moving the mesh's keys"],
  [new Error("Too many Cluster redirections. Last error: ReplyError: ASK 1 h:1"), "UNAVAILABLE", "is moving"],
  [reply("NOPERM this user has no permissions to run 'evalsha'"), "FAILED_PRECONDITION", "to run 'evalsha')"],
  [reply("ERR ACL failure in script: no 'time' script: 0a, on @user_script:1."), "FAILED_PRECONDITION", "(no 'time')"],
  [new Error("Connection is closed."), "UNAVAILABLE", "the mesh cannot reach R"],
])("explains %s", (error, code, words) => {
  expect(explainRedisError(error, "R")).toMatchObject({ code, message: expect.stringContaining(words) });
});

test("leaves a fault in a script as it is, for the log", () => {
  const fault = reply("ERR user_script:3: attempt to index a nil value");
  expect(explainRedisError(fault, "R")).toBe(fault);
});
