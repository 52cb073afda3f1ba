import { describe, expect, test } from "vitest";
import { executionViolations, repeatedRuns, scheduleViolations } from "../../bench/faults/automation/check.ts";
import { brokenPromises, type Evidence, type PromiseName, promiseNames } from "../../bench/faults/check.ts";
import { stageViolations } from "../../bench/faults/check-stages.ts";
import { outputOf } from "../../bench/faults/command.ts";
import type { Observation, ObservedResult } from "../../bench/faults/observations.ts";
import { plainJob } from "../../bench/faults/plan.ts";

describe("the checker", () => {
  const job = plainJob(7, ["a"]);
  const output = outputOf(job, "a");
  const success: ObservedResult = { status: "succeeded", exitCode: 0 };
  const lost: ObservedResult = { status: "lost" };
  const never = { starts: 0, ends: 0 };
  const ran = (...results: ObservedResult[]): Observation => ({ starts: 1, ...output, results });
  const silent = (...results: ObservedResult[]): Observation => ({ starts: 0, stdout: "", stderr: "", results });
  const both = (observation: Observation) => ({ live: observation, stored: observation });
  const sound: Evidence = {
    job,
    member: "a",
    memberKind: "agent",
    faults: ["kill"],
    watchedMs: 10,
    copy: "absent",
    trace: { starts: 1, ends: 1 },
    ...both(ran(success)),
  };
  const cut: ObservedResult = { ...success, truncated: true };
  const changed: ObservedResult = { status: "succeeded", changed: true };
  const pushed = { job: { ...job, kind: "push" }, trace: never, copy: "whole", ...both(silent(changed)) } as const;

  test.each<[string, Partial<Evidence>]>([
    ["a success", {}],
    ["a true failure", { job: { ...job, exitCodes: { a: 3 } }, ...both(ran({ status: "failed", exitCode: 3 })) }],
    ["the truth after lost", { live: ran(lost, success) }],
    ["a watcher whose job ended on lost", { live: silent(lost) }],
    ["an unreachable run that did not run", { trace: never, ...both(silent({ status: "unreachable" })) }],
    ["a run that could not start", { trace: never, ...both(silent({ status: "failed" })) }],
    ["a run that a restored folder forgot", { faults: ["restore folder"], ...both(silent(lost)) }],
    ["a run that went with its gateway", { memberKind: "context", ...both(ran(lost)) }],
    ["output that a read-only disk cut short", { faults: ["read-only journal"], ...both({ ...ran(cut), stdout: "" }) }],
    ["a push", pushed],
    [
      "a run that its gateway stopped just as it ended",
      { memberKind: "context", ...both(ran({ status: "failed", exitCode: 0, error: "interrupted" })) },
    ],
  ])("accepts %s", (_, change) => {
    expect(brokenPromises({ ...sound, ...change })).toEqual([]);
  });

  const rollout = { ...job, options: { batch: 1 } };
  const breaches: Record<PromiseName, Partial<Evidence>[]> = {
    "starts at most once": [{ trace: { starts: 2, ends: 2 } }],
    "has one result, or a second after lost": [
      both(silent()),
      { stored: ran(success, success) },
      { live: ran(lost, lost) },
    ],
    "really ran if it succeeded or failed": [{ trace: never }, { trace: { starts: 1, ends: 0 } }],
    "has its true exit code": [
      { job: { ...job, exitCodes: { a: 3 } } },
      { job: { ...job, exitCodes: { a: 3 } }, ...both(ran({ status: "failed", exitCode: 4 })) },
      both(ran({ status: "failed", exitCode: 0 })),
    ],
    "has its exact output": [
      both({ ...ran(success), stdout: output.stdout.slice(0, -1) }),
      both({ ...ran(success), stderr: output.stderr.repeat(2) }),
      { job: { ...job, cancelAfterMs: 0 }, ...both({ ...ran({ status: "cancelled" }), stdout: "other" }) },
    ],
    "loses output only to its agent's disk": [both(ran(cut))],
    "has its true value": [
      { ...pushed, ...both(silent({ ...changed, changed: false })) },
      { job: { ...job, kind: "module" }, ...both(silent({ status: "succeeded", run: "7 b" })) },
    ],
    "leaves a whole file or none": [
      { ...pushed, copy: "absent" },
      { ...pushed, copy: "damaged", ...both(silent({ status: "failed" })) },
    ],
    "is interrupted only by a fault of its agent": [
      { faults: ["cut"], trace: never, ...both(silent({ status: "failed" })) },
    ],
    "is waited for as long as its job asks": [
      {
        job: { ...job, options: { waitOnlineMs: 5000 } },
        memberKind: "absent",
        trace: never,
        ...both(silent({ status: "unreachable" })),
      },
    ],
    "did not run if it is unreachable or skipped": [
      { ...pushed, ...both(silent({ status: "unreachable" })) },
      both(silent({ status: "unreachable" })),
      { job: rollout, ...both(silent({ status: "skipped" })) },
    ],
    "outlives its agent once it has started": [both(ran({ status: "failed" }))],
    "is stopped or held back only if its job asks": [
      both(ran({ status: "cancelled" })),
      both(ran({ status: "timed_out" })),
      { trace: never, ...both(silent({ status: "skipped" })) },
    ],
    "does not go on after its timeout": [
      { job: { ...job, options: { timeoutMs: 1 } }, ...both(ran({ status: "timed_out" })) },
    ],
    "is watched with no gap and no repeat": [
      { live: { ...ran(success), stdout: "" } },
      { live: { ...ran(success), starts: 2 } },
      { live: { ...ran(lost), stdout: output.stdout.repeat(2) } },
    ],
    "keeps the result that was watched": [{ live: ran({ status: "failed", exitCode: 1 }) }],
    "is not lost once its agent is back": [
      both(ran(lost)),
      { memberKind: "context", faults: ["cut"], ...both(ran(lost)) },
    ],
  };

  test.each(promiseNames)("notices when it is false that a run %s", (name) => {
    for (const change of breaches[name]) expect(brokenPromises({ ...sound, ...change })).toEqual([name]);
  });
});

describe("the checker of stages", () => {
  // "+a" is the start of a's command, and "-a" its end.
  const check = (order: string, more = {}) =>
    stageViolations(
      { number: 7, exitCodes: {}, stages: { canaries: ["a", "b"], widths: [1, 2] }, disturbed: [], ...more },
      order.split(" ").map(([sign, member]) => `${sign === "+" ? "start" : "end"} 7 ${member}`),
    );

  test("passes a rollout that took turns, and a lost run that went on beside the next stage", () => {
    expect(check("+a -a +b -b +c -c +d +e -e -d +f")).toEqual([]);
    expect(check("+a -a +b -b +c +d +e -c", { disturbed: ["c"] })).toEqual([]);
  });

  test.each([
    ["+a +b", {}, "b beside too many other canaries"],
    ["+a -a +c", {}, "c before every canary had succeeded"],
    ["+a -a +b -b +c", { exitCodes: { b: 1 } }, "c before every canary had succeeded"],
    ["+a -a +b -b +c -c +d +e -d +f", {}, "f before the stage before it had finished"],
    ["+a -a +b -b +d +e +f", { disturbed: ["c"] }, "f beside more runs than any stage has"],
  ])("notices %s with %j", (order, more, violation) => {
    expect(check(order, more)).toEqual([`command 7 started on ${violation}`]);
  });
});

describe("the checker of executions", () => {
  /** Each attempt is "ACTION STATUS EVENTS", such as "a succeeded start,end". */
  function violationsOf(attempts: string[], execution = {}) {
    const parts = attempts.map((attempt, i) => [`job-${i}`, ...attempt.split(" ")]);
    const states = parts
      .filter(([, , status]) => status !== "unknown")
      .map(([job, action, status]) => ({ job, agent: "m", status, step: action.at(-1), undo: action.length > 1 }));
    const trace = parts.flatMap(([job, action, , events]) =>
      (events?.split(",") ?? []).map((event) => ({ event, job, number: 1, member: "m", action })),
    );
    return executionViolations({
      members: ["m"],
      execution: { id: "x", state: "failed", ...execution },
      states,
      trace,
    });
  }
  const [a, b, c, d, undoA] = ["a", "b", "c", "d", "undo-a"].map((action) => `${action} succeeded start,end`);
  const failsAtB = [a, "b failed start", "c skipped", "d skipped"];
  const succeeded = { state: "succeeded" };

  test.each([
    [[a, b, c, d], succeeded],
    [[a, b, "c failed start", c, d], succeeded],
    [[...failsAtB, undoA], {}],
    [[...failsAtB, undoA, a, b, c, d, "undo-a queued"], { ...succeeded, resumes: 1 }],
  ])("accepts %j", (attempts, execution) => {
    expect(violationsOf(attempts, execution)).toEqual([]);
  });

  test.each([
    ["is still running", [a], { state: "running" }],
    ["a started twice in the job", ["a succeeded start,start,end", b, c, d], succeeded],
    ["which the execution does not know", [a, b, c, "d unknown start", d], succeeded],
    ["b started too often", [a, "b failed start", b, c, d], succeeded],
    ["a had succeeded, and started again", [...failsAtB, "undo-a unreachable", a, b, c, d], { resumes: 1 }],
    ["d is unreachable, and ran", [a, b, c, "d unreachable start"], {}],
    ["d has no result", [a, b, c], succeeded],
    ["d is skipped, in a success", [a, b, c, "d skipped"], succeeded],
    ["d is said to have succeeded", [a, b, c, "d succeeded"], succeeded],
    ["c started before b", [a, c, b, d], succeeded],
    ["a was not undone", failsAtB, {}],
    ["a success was undone", [a, b, c, d, undoA], {}],
  ])("notices that %s", (violation, attempts, execution) => {
    expect(violationsOf(attempts, execution).join()).toContain(violation);
  });
});

describe("the checker of schedules", () => {
  const slot = (at, job) => ({ at: new Date(at).toISOString(), outcome: job ? "started" : "missed", job });
  const sound = { name: "s", firstAt: 0, everyMs: 10, lastAt: 10, slots: [slot(0, "j"), slot(10)], started: ["j"] };

  test.each([
    [{}, undefined],
    [{ lastAt: 20 }, "the slot at 20 has no entry"],
    [{ slots: [...sound.slots, slot(10)] }, "the slot at 10 has two entries"],
    [{ slots: [...sound.slots, slot(15)] }, "15 is no slot"],
    [{ slots: [slot(0, "j"), slot(10, "j")] }, "two slots name j"],
    [{ started: [] }, "j is named by a slot, and does not exist"],
    [{ started: ["j", "k"] }, "k was started, and no slot names it"],
  ])("with %j finds: %s", (change, violation) => {
    expect(scheduleViolations({ ...sound, ...change })).toEqual(violation ? [`in the schedule s, ${violation}`] : []);
  });

  test("notices a slot's command that started twice", () => {
    const start = { event: "start", job: "j", member: "m" };
    expect(repeatedRuns([start, { ...start, member: "n" }, start])).toEqual(["the job j on m started twice"]);
  });
});
