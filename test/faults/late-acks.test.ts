// A report about a step goes to job-result while no call follows the step, and job-result answers that it wants no more.
// These tests join an agent's runs to a publisher's session, so as to choose when that answer comes.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type ConnectResponseInit, codecOf, features, jobIdOf, type OrderKind, type Report } from "@muster/protocol";
import type { BidiCall } from "@muster/runtime";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Journal } from "../../packages/agent/src/runs/journal.ts";
import { Runs, type RunsOptions } from "../../packages/agent/src/runs/runs.ts";
import { sendStep } from "../../services/publisher/src/play-steps/send-step.ts";
import { Session } from "../../services/publisher/src/session.ts";

const jobId = jobIdOf("token", "step");
const [hellos, reports, responses] = [codecOf("Hello"), codecOf("Report"), codecOf("ConnectResponse")];

function setUp() {
  const dir = mkdtempSync(join(tmpdir(), "muster-late-acks-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const journal = new Journal(dir);
  const runs = new Runs({ journal, log: pino({ enabled: false }) } as RunsOptions);
  const [toAgent, toJobResult]: [ConnectResponseInit[], Report[]] = [[], []];
  const call = { signal: new AbortController().signal, backlog: () => 0, send: (each) => void toAgent.push(each) };
  const hello = hellos.decode(hellos.encode({ features: [...features], journalId: "j", bootId: "b" }));
  const session = new Session("uid", hello, call as BidiCall<ConnectResponseInit>);

  /** Passes messages both ways until neither side has more to say. */
  async function settle(): Promise<void> {
    do {
      for (const message of toAgent.splice(0)) {
        const { welcome, order, ack } = responses.decode(responses.encode(message));
        if (order) runs.handleOrder(order);
        if (ack) runs.acknowledge(ack);
        if (!welcome) continue;
        runs.connected((sent) => {
          const report = reports.decode(reports.encode(sent));
          if (!session.takeStepReport(report)) toJobResult.push(report);
        });
      }
      await setImmediate();
    } while (toAgent.length > 0);
  }

  function follow(kind: OrderKind, signal = call.signal) {
    const order = { jobId, kind, play: "play", digest: "step", sensitive: true };
    const got = { bytes: 0, status: "" };
    const read = async (): Promise<void> => {
      for await (const { events } of sendStep(
        session,
        { order, journal: "j/b", repeated: true, finished: [] },
        signal,
      )) {
        for (const { output, result } of events ?? []) {
          got.bytes += output?.stdoutBytes?.length ?? 0;
          got.status = result?.status ?? "";
        }
      }
    };
    return { got, ended: read().catch(() => {}) };
  }

  async function answerAsJobResult(): Promise<void> {
    expect(toJobResult).not.toEqual([]);
    for (const _ of toJobResult.splice(0))
      session.ack({ jobId, contextUid: "", stdoutOffset: 0, stderrOffset: 0, done: true });
    await settle();
  }

  return { journal, runs, session, settle, follow, answerAsJobResult };
}

test("a repeated cancellation gets its result though the first one's went to job-result", async () => {
  const { session, settle, follow, answerAsJobResult } = setUp();
  session.welcome();
  await follow("ORDER_KIND_CANCEL", AbortSignal.abort()).ended;
  await settle();
  const { got } = follow("ORDER_KIND_CANCEL");
  await settle();
  await answerAsJobResult();
  expect(got.status).toBe("RUN_STATUS_SKIPPED");
});

test.each([1, 2])("a step's whole result arrives though job-result answers after %i welcomes", async (welcomes) => {
  const { journal, runs, session, settle, follow, answerAsJobResult } = setUp();
  journal.begin(jobId, { digest: "step", sensitive: true, isStep: true, function: "playbook.command", startedAtMs: 1 });
  writeFileSync(join(journal.dirOf(jobId), "stdout"), "x".repeat(300_000));
  journal.end(jobId, { status: "succeeded", reason: undefined });
  runs.recover();
  // A report that crosses a welcome is answered as well as its repeat.
  for (let i = 0; i < welcomes; i++) {
    session.welcome();
    await settle();
  }
  const { got } = follow("ORDER_KIND_START");
  await settle();
  await answerAsJobResult();
  expect(got).toEqual({ bytes: 300_000, status: "RUN_STATUS_SUCCEEDED" });
});
