import { excerpt } from "@muster/base";
import { checkName, fromTaskOutcome, invalid, isJobId, limits, type OutcomeWord, taskOutcomes } from "@muster/protocol";
import { Blobs, expectCaller, type Handlers, type RedisConnection, Script } from "@muster/runtime";
import checkLua from "./lua/check-play.lua";
import reportLua from "./lua/report-play.lua";
import type { PayloadCipher } from "./payload-cipher.ts";
import { alwaysSecret } from "./stored.ts";

interface Input {
  readonly job: string;
  readonly owner: string;
  readonly offset: number;
  readonly tasks: { member: string; name: string; action: string; outcome: OutcomeWord; message: number | undefined }[];
  readonly ending: "finished" | "interrupted" | undefined;
  readonly limits: { readonly tasks: number; readonly bytes: number };
}

const report = new Script<Input, null>(reportLua);

const check = new Script<{ job: string; owner: string; uid: string }, 0 | 1>(checkLua).unreplicated();

const endings = {
  PLAY_END_UNSPECIFIED: undefined,
  PLAY_END_FINISHED: "finished",
  PLAY_END_INTERRUPTED: "interrupted",
} as const;

export function checkPlayHandler(redis: RedisConnection): Handlers<"JobStoreService">["CheckPlay"] {
  return async ({ jobId: job, uid }, { caller }) => ({
    open: (await redis.run(check, { job, uid, owner: expectCaller(caller, "token").uid })) === 1,
  });
}

export function reportPlayHandler(
  redis: RedisConnection,
  cipher: PayloadCipher,
): Handlers<"JobResultService">["ReportPlay"] {
  return async ({ jobId, offset, tasks: given, end }, { caller }) => {
    if (!isJobId(jobId)) throw invalid("a report needs the play's whole id");
    if (given.length > limits.pageSize) throw invalid(`a report may have at most ${limits.pageSize} tasks`);
    if (!Object.hasOwn(endings, end)) throw invalid(`${end} is not a way for a play to end`);
    const blobs = new Blobs();
    const tasks = given.map(({ member, result }) => {
      checkName("the member's id", member);
      const outcome = result && fromTaskOutcome(result.outcome);
      if (!outcome || !taskOutcomes.includes(outcome)) throw invalid(`a task on ${member} has no outcome`);
      const message = Buffer.from(excerpt(result.message, limits.errorLength));
      return {
        member,
        name: excerpt(result.name, limits.nameLength),
        action: excerpt(result.action, limits.nameLength),
        outcome,
        message: blobs.add(cipher.encrypt(alwaysSecret(jobId), message)),
      };
    });
    const input = { job: jobId, owner: expectCaller(caller, "token").uid, offset, tasks, ending: endings[end] };
    await redis.run(report, { ...input, limits: { tasks: limits.tasksPerPlay, bytes: limits.jobOutputBytes } }, blobs);
    return {};
  };
}
