// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are runbooks
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseRunbook } from "../format/parse-runbook.ts";
import { countMembers } from "./count-members.ts";
import { decide, hasEnded, nextWake, resume } from "./decide.ts";
import { foresee } from "./foresee.ts";
import { callOfJob, openJobsOf } from "./open-jobs.ts";
import { applyChanges, hasPassed, isActive, isLost, runAt, unstarted } from "./progress.ts";

/** An execution with no mesh. Each decision goes through the log as JSON, as it does between two replicas. */
class Simulation {
  now = 0;
  controls = {};
  /** Each run that a job has asked for, in order. */
  readonly started = [];
  readonly #requests = new Set();

  constructor(file, stageMembers, { check = false, canaries = 0 } = {}) {
    const runbook = parseRunbook(JSON.stringify({ name: "x", ...file }));
    const count = Math.max(...stageMembers.flat()) + 1;
    const members = Array.from({ length: count }, (_, i) => ({ id: `m${i}`, uid: `u${i}` }));
    const stages = stageMembers.map((own) => ({ members: own, canaries: Math.min(canaries, own.length) }));
    this.plan = { runbook, parameters: {}, files: [], members, stages, check, sensitive: false };
    this.progress = unstarted(count);
    this.decide();
  }

  decide(reports = []) {
    for (let given = reports; ; given = []) {
      const before = JSON.stringify(this.progress);
      const inputs = { now: this.now, reports: given, ...this.controls };
      const decision = decide(this.plan, this.progress, inputs);
      if (JSON.stringify(this.progress) !== before) throw new Error("decide has changed its argument");
      this.#store(decision);
      if (decision.changes.length === 0) return;
    }
  }

  resume() {
    this.#store(resume(this.plan, this.progress));
    this.decide();
  }

  /** Each run that waits for a result. */
  get open() {
    return [...openJobsOf(this.progress).values()].flatMap((job) => job.members.map((member) => ({ ...job, member })));
  }

  get hasEnded() {
    return hasEnded(this.plan, this.progress);
  }

  /** Such as "undo a:0". */
  get names() {
    return this.started.map(
      ({ step, undo, member }) => `${undo ? "undo " : ""}${this.plan.runbook.steps[step].id}:${member}`,
    );
  }

  end(member, status = "succeeded", more = {}, output = undefined) {
    const { request } = this.open.find((run) => run.member === member);
    this.decide([{ request, member, result: { status, ...more }, output }]);
  }

  pass(ms) {
    this.now += ms;
    this.decide();
  }

  #store(decision) {
    const { changes, outputs, position } = JSON.parse(JSON.stringify({ ...decision, ...decision.progress }));
    this.progress = { members: applyChanges(this.progress.members, changes, outputs), position };
    if (JSON.stringify(countMembers(this.progress)) !== JSON.stringify(countMembers(decision.progress))) {
      throw new Error("the log does not add up to the decision");
    }
    for (const job of openJobsOf(this.progress).values()) {
      if (this.#requests.has(job.request)) continue;
      this.#requests.add(job.request);
      const call = callOfJob(this.plan, this.progress, job);
      for (const member of job.members) {
        this.started.push({ ...job, member, run: runAt(this.progress.members[member], job), call, at: this.now });
      }
    }
  }
}

const step = (id, more = {}) => ({ id, sh: id, ...more });
const undo = { undo: { sh: "undo" } };

test("members that are ready together share a job, and none waits for another", () => {
  const run = new Simulation({ target: "*", steps: [step("a"), step("b"), step("c", { on: "lb" })] }, [[0, 1, 2]]);
  const [{ request }] = run.open;
  expect(openJobsOf(run.progress).size).toBe(1);
  run.decide([0, 1].map((member) => ({ request, member, result: { status: "succeeded" } })));
  expect([...openJobsOf(run.progress).values()].map(({ members }) => members)).toEqual([[0, 1], [2]]);
  run.decide([0, 1].map((member) => ({ request: run.open[0].request, member, result: { status: "succeeded" } })));
  expect(run.names.slice(5)).toEqual(["c:0", "c:1"]);
  expect(openJobsOf(run.progress).size).toBe(3);
});

test("undoes only what changed, in reverse and across stages, and a resumption starts at the first undone step", () => {
  const stages = [
    {
      target: "*",
      steps: [step("kept"), step("a", undo), step("same", undo), step("skipped", { ...undo, when: "false" })],
    },
    { target: "*", steps: [step("b", undo), step("fails", undo)] },
  ];
  const run = new Simulation({ stages }, [[0], [0]]);
  for (const more of [{}, {}, { changed: false }, { changed: true }]) run.end(0, "succeeded", more);
  run.end(0, "failed");
  run.end(0);
  run.end(0);
  expect(run.names.slice(5)).toEqual(["undo b:0", "undo a:0"]);
  expect(run.hasEnded).toBe(true);
  run.resume();
  expect(run.names.at(-1)).toBe("a:0");
});

test("an undo that fails ends the undoing", () => {
  const run = new Simulation({ target: "*", steps: [step("a", undo), step("b", undo), step("c")] }, [[0]]);
  for (const status of ["succeeded", "succeeded", "failed", "failed"]) run.end(0, status);
  expect([run.names.at(-1), run.hasEnded]).toEqual(["undo b:0", true]);
});

test.each([
  [["unreachable", "unreachable"], "b:0"],
  [["failed", "unreachable"], "a:0"],
])("after an undo whose attempts were %j, a resumption starts at %s", (results, first) => {
  const undo = { sh: "undo", retry: { times: 1, every: "0" } };
  const run = new Simulation({ target: "*", steps: [step("a", { undo }), step("b")] }, [[0]]);
  for (const status of ["succeeded", "failed", ...results]) run.end(0, status);
  run.resume();
  expect(run.names).toEqual(["a:0", "b:0", "undo a:0", "undo a:0", first]);
});

test("a change that was not undone still counts after a resumption, so the step that depends on it is not skipped", () => {
  const steps = [step("drain", undo), step("install"), step("restart", { when: "steps.install.changed" })];
  const run = new Simulation({ target: "*", steps }, [[0]]);
  for (const status of ["succeeded", "succeeded", "failed", "succeeded"]) run.end(0, status);
  run.resume();
  run.end(0);
  run.end(0, "succeeded", { changed: false });
  expect(run.names.slice(4)).toEqual(["drain:0", "install:0", "restart:0"]);
});

test("a cancellation with undo also undoes those that wait for the next stage, within the window", () => {
  const stages = [step("a", undo), step("b")].map((each) => ({ target: "*", steps: [each], rollout: { batch: 1 } }));
  const run = new Simulation({ stages }, Array(2).fill([0, 1, 2]));
  for (const member of [0, 1]) run.end(member);
  run.controls = { cancel: "undo" };
  run.end(2, "cancelled");
  expect(run.open).toHaveLength(1);
  for (const member of [0, 1]) run.end(member);
  expect([run.names.slice(3), run.hasEnded]).toEqual([["undo a:0", "undo a:1"], true]);
});

test.each([
  [{ env: { A: "${{ member.labels.port }}" } }, "on m1, the step b would fail: cannot evaluate member.labels.port"],
  [{ undo: { sh: "a", cwd: "${{ member.labels.port }}" } }, "cannot evaluate member.labels.port"],
  [{ when: "steps.a.changed" }, "reads the step a, of a stage that this member is not in"],
  [{ when: "member.id == 'm0' && steps.a.changed" }, undefined],
  [{ when: "has(member.labels.port)", env: { A: "${{ member.labels.port }}" } }, undefined],
  [{ when: "steps.own.changed", env: { A: "${{ member.labels.port }}" } }, undefined],
])("of a step with %j, it foresees: %s", (more, problem) => {
  const stages = [[step("a")], [step("own"), step("b", more)]].map((steps) => ({ target: "*", steps }));
  expect(foresee(new Simulation({ stages }, [[0], [1]]).plan)).toEqual(problem && expect.stringContaining(problem));
});

test("a later stage does not run after one that failed, nor for a member whose failure was allowed", () => {
  const stagesWith = (rollout) => [
    { target: "*", rollout, steps: [step("a")] },
    { target: "*", steps: [step("b")] },
  ];
  for (const [rollout, later] of [
    [undefined, []],
    [{ max_failures: 1 }, ["b:1"]],
  ]) {
    const run = new Simulation({ stages: stagesWith(rollout) }, [
      [0, 1],
      [0, 1],
    ]);
    run.end(0, "unreachable");
    run.end(1);
    expect(run.names.slice(2)).toEqual(later);
  }
});

test("batches go in turn after their wait, and a lost step holds the rollout until the truth comes", () => {
  const rollout = { batch: [1, "50%"], wait: "10s" };
  const run = new Simulation({ target: "*", rollout, steps: [step("a", { retry: { times: 3 } })] }, [[0, 1, 2, 3]]);
  run.end(0, "lost");
  run.pass(100_000);
  expect([run.names, countMembers(run.progress).lost]).toEqual([["a:0"], 1]);
  run.end(0);
  expect(nextWake(run.progress, run.now)).toBe(110_000);
  run.pass(9999);
  expect(run.names).toHaveLength(1);
  run.pass(1);
  expect(run.names).toEqual(["a:0", "a:1", "a:2"]);
});

test("later steps read a step's output, and fail rather than read a part of it", () => {
  const steps = [step("a"), { id: "b", exec: ["echo", "${{ steps.a.stdout.trim() }}"] }];
  const run = new Simulation({ target: "*", steps }, [[0, 1]]);
  run.end(0, "succeeded", {}, { stdout: "$(x) ${{ 1 }}\n" });
  run.end(1, "succeeded", {}, {});
  expect(run.started.slice(2).map(({ call }) => call.args)).toEqual([["echo", "$(x) ${{ 1 }}"]]);
  expect(run.progress.members[1].steps[1]).toMatchObject({
    reason: "expression_failed",
    error: expect.stringContaining("64 KiB"),
  });
});

test("a check runs no command, wait or reboot, nor what depends on one, and undoes nothing", () => {
  const modules = [
    { id: "reads", run: "m", when: "steps.a.changed" },
    { id: "m", run: "m", ...undo },
    { id: "n", run: "n" },
  ];
  const run = new Simulation({ target: "*", steps: [step("a"), { wait: "1h" }, { reboot: {} }, ...modules] }, [[0]], {
    check: true,
  });
  run.end(0, "succeeded", { changed: true });
  run.end(0, "failed");
  expect([run.names, run.hasEnded]).toEqual([["m:0", "n:0"], true]);
});

test.each([
  ["lost", {}, "succeeded"],
  ["succeeded", {}, "succeeded"],
  ["failed", { reason: "interrupted" }, "succeeded"],
  ["failed", { reason: "exit_code", exitCode: 143 }, "succeeded"],
  ["failed", { reason: "exit_code", exitCode: 127 }, "failed"],
])("a reboot whose command ends as %s %j is asked for once, and has %s", (status, more, expected) => {
  const run = new Simulation({ target: "*", steps: [{ reboot: { within: "1m" } }] }, [[0]]);
  run.end(0, "succeeded", {}, { stdout: "old\n" });
  run.end(0, status, more);
  for (const [answer, stdout] of [["succeeded", "old\n"], ["lost"], ["unreachable"], ["succeeded", "new\n"]]) {
    run.pass(2000);
    if (!run.hasEnded) run.end(0, answer, {}, { stdout });
  }
  expect(run.progress.members[0].steps[0].status).toBe(expected);
  expect(run.started.filter(({ call }) => call.args[0] === "reboot")).toHaveLength(1);
});

test("a reboot times out if the boot id stays the same", () => {
  const run = new Simulation({ target: "*", steps: [{ reboot: { within: "1m" } }] }, [[0]]);
  for (const ms of [0, 60_000, 0]) {
    run.end(0, "succeeded", {}, { stdout: "old" });
    run.pass(ms);
  }
  expect(run.progress.members[0].steps[0]).toMatchObject({
    status: "timed_out",
    error: "the member has not rebooted within 1m",
  });
});

const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const retry = sometimes(fc.record({ times: fc.integer({ min: 1, max: 2 }), every: fc.constantFrom("0", "1s") }));
const command = fc.record({ sh: fc.constant("x"), retry, on: sometimes(fc.constant("lb")) });
const anyStep = fc
  .tuple(
    fc.oneof({ arbitrary: command, weight: 4 }, fc.record({ wait: fc.constantFrom("0", "2s") })),
    fc.record({ when: sometimes(fc.constantFrom("member.id != 'm1'", "false")), undo: sometimes(command) }),
  )
  .map(([action, rest]) => ({ ...action, ...rest }));
const anyStage = fc.record({
  members: fc.shuffledSubarray([0, 1, 2, 3, 4], { minLength: 1 }),
  steps: fc.array(anyStep, { minLength: 1, maxLength: 3 }),
  rollout: sometimes(
    fc.record({
      batch: fc.array(fc.constantFrom(1, 2, "50%"), { minLength: 1, maxLength: 2 }),
      wait: fc.constantFrom("0", "1s"),
      max_failures: fc.constantFrom(0, 1, "100%"),
    }),
  ),
});
const results = ["succeeded", "succeeded", "succeeded", "unchanged", "failed", "timed_out", "unreachable", "lost"];
const anyEvent = fc.record({
  kind: fc.constantFrom(
    ...Array(30).fill("result"),
    ...Array(6).fill("time"),
    "repeat",
    "repeat",
    "pause",
    "pause",
    "cancel",
  ),
  which: fc.nat(20),
  result: fc.constantFrom(...results),
});

test("whatever is reported, in whatever order, an execution keeps its promises", () => {
  const seen = { undone: 0, resumed: 0, retried: 0, lost: 0, cancelled: 0 };
  const property = fc.property(
    fc.array(anyStage, { minLength: 1, maxLength: 2 }),
    fc.nat(1),
    fc.array(anyEvent, { maxLength: 60, size: "max" }),
    (stages, canaries, events) => {
      // Every member of a plan is in some stage.
      const used = [...new Set(stages.flatMap(({ members }) => members))];
      const stageMembers = stages.map(({ members }) => members.map((member) => used.indexOf(member)));
      const file = { stages: stages.map(({ steps, rollout }) => ({ target: "*", steps, rollout })) };
      const run = new Simulation(file, stageMembers, { canaries });
      const checker = new Checker(run);
      const delivered = [];

      for (const { kind, which, result } of events) {
        const open = run.open[which % run.open.length];
        checker.around(() => {
          if (run.hasEnded) {
            if (run.controls.cancel || countMembers(run.progress).succeeded === used.length) return;
            checker.noteResumption();
            seen.resumed++;
            run.resume();
          } else if (kind === "result" && open) {
            const status = result === "unchanged" ? "succeeded" : result;
            delivered.push({ ...open, result: { status, changed: result === "unchanged" ? false : undefined } });
            seen.lost += Number(status === "lost");
            run.decide(delivered.slice(-1));
          } else if (kind === "repeat") {
            // A new driver reads a job from its start. It sees `lost` only if that is still the result.
            const before = JSON.stringify(run.progress);
            run.decide(delivered.filter((report) => report.result.status !== "lost"));
            expect(JSON.stringify(run.progress)).toBe(before);
          } else {
            if (kind === "pause")
              run.controls = { ...run.controls, paused: !run.controls.paused && !run.controls.cancel };
            if (kind === "cancel") run.controls = { cancel: run.controls.cancel ?? (which % 2 ? "undo" : "stop") };
            run.pass(kind === "time" ? 1000 : 0);
          }
        });
      }

      // Once everything succeeds, it ends. It may rest only for a job or for the time that it names.
      run.controls = { cancel: run.controls.cancel };
      checker.around(() => run.decide());
      while (!run.hasEnded) {
        const wakeAt = nextWake(run.progress, run.now);
        expect(run.open.length > 0 || wakeAt !== undefined).toBe(true);
        checker.around(() => (run.open[0] ? run.end(run.open[0].member) : run.pass(wakeAt - run.now)));
      }
      checker.checkEnd();
      seen.undone += Number(run.started.some((each) => each.undo));
      seen.retried += Number(run.started.some((each) => each.run.retries));
      seen.cancelled += Number(run.controls.cancel !== undefined);
    },
  );
  fc.assert(property, { seed: 20_261_230, numRuns: 400 });
  for (const [what, count] of Object.entries(seen)) expect(count, what).toBeGreaterThan(20);
});

/** Knows the promises, and nothing of how `decide` keeps them. */
class Checker {
  readonly #attempts = new Set();
  /** For each member, in this round: the steps that it has tried, and then those that it has undone. */
  #tries = new Map();
  #checked = 0;

  constructor(run) {
    this.run = run;
    this.around(() => {});
  }

  noteResumption() {
    this.#tries = new Map();
  }

  around(act) {
    const { run } = this;
    const wasLost = run.progress.members.map(isLost);
    const lostRuns = run.progress.members.map((member) => JSON.stringify([member.open, member.steps, member.undos]));
    act();
    for (const started of run.started.slice(this.#checked)) {
      this.#checkStart(started);
      const member = run.progress.members[started.member];
      if (wasLost[started.member])
        expect(JSON.stringify([member.open, member.steps, member.undos])).not.toBe(lostRuns[started.member]);
      const others = [...Object.values(member.steps), ...Object.values(member.undos)];
      expect(
        others.filter(({ status }) => status === "lost"),
        "nothing starts after a lost step",
      ).toEqual([]);
    }
    this.#checked = run.started.length;
    this.#checkRollout();
  }

  #stepsOf(member) {
    const { runbook, stages } = this.run.plan;
    return runbook.stages.flatMap(({ steps }, i) => (stages[i].members.includes(member) ? steps : []));
  }

  #checkStart({ member, step, undo, run: { attempt } }) {
    const { plan, progress, controls } = this.run;
    const { steps, undos } = progress.members[member];
    const own = this.#stepsOf(member);
    const name = `${member} ${step} ${undo}`;
    expect(this.#attempts.has(`${name} ${attempt}`), "no attempt starts twice").toBe(false);
    this.#attempts.add(`${name} ${attempt}`);
    expect(Boolean(controls.paused || controls.cancel === "stop" || (controls.cancel && !undo))).toBe(false);
    const tries = (this.#tries.get(name) ?? 0) + 1;
    this.#tries.set(name, tries);
    const action = undo ? plan.runbook.steps[step].undo : plan.runbook.steps[step];
    expect(tries).toBeLessThanOrEqual(1 + (action.retry?.times ?? 0));

    const isOwed = (each) =>
      plan.runbook.steps[each].undo && steps[each]?.status === "succeeded" && steps[each].changed !== false;
    if (undo) {
      expect(Boolean(isOwed(step)), "only what was changed is undone").toBe(true);
      expect(
        own.every((each) => hasPassed(steps[each])),
        "only a failed member undoes",
      ).toBe(false);
      for (const later of own.filter((each) => each > step && isOwed(each)))
        expect(undos[later].status).toBe("succeeded");
    } else {
      for (const earlier of own.filter((each) => each < step)) {
        expect(hasPassed(steps[earlier]) && undos[earlier]?.status !== "succeeded", "no step is forgotten").toBe(true);
      }
    }
  }

  #checkRollout() {
    const { plan, progress, controls } = this.run;
    const { members = [], canaries } = plan.stages[progress.position.stage] ?? {};
    const active = progress.members.flatMap((member, i) => (isActive(member) ? i : []));
    if (!controls.cancel) expect(active.filter((member) => !members.includes(member))).toEqual([]);
    const { rollout, steps } = plan.runbook.stages[progress.position.stage] ?? {};
    const widths = rollout?.batch.map(({ value, isPercent }) =>
      isPercent ? Math.ceil((members.length * value) / 100) : value,
    );
    if (widths) expect(active.length).toBeLessThanOrEqual(Math.max(...widths));
    if (canaries && !controls.cancel && active.some((member) => member !== members[0])) {
      expect(
        steps.every((each) => hasPassed(progress.members[members[0]].steps[each])),
        "the canary went first",
      ).toBe(true);
    }
  }

  checkEnd() {
    const { progress, controls, plan } = this.run;
    progress.members.forEach(({ phase, steps, undos }, member) => {
      const own = this.#stepsOf(member);
      for (const each of own) expect(["running", "queued", undefined]).not.toContain(steps[each]?.status);
      expect(phase === "succeeded").toBe(own.every((each) => hasPassed(steps[each])));
      const hasStuckUndo = Object.values(undos).some(({ status }) => !["succeeded", "queued"].includes(status));
      if (phase !== "failed" || controls.cancel || hasStuckUndo) return;
      const owed = own.filter(
        (each) => plan.runbook.steps[each].undo && steps[each].status === "succeeded" && steps[each].changed !== false,
      );
      for (const each of owed) expect(undos[each]?.status, "no undo is forgotten").toBe("succeeded");
    });
  }
}
