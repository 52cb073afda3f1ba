import { describe, expect, test } from "vitest";
import type { PastFault } from "../../bench/faults/fault-injector.ts";
import {
  auditViolations,
  brokenTunnelPromises,
  leftoverViolations,
  type TunnelEvidence,
  type TunnelPromise,
  tunnelPromises,
} from "../../bench/faults/tunnels/check.ts";
import { compare, lineBytes, poolBytes, SeededData } from "../../bench/faults/tunnels/data.ts";

describe("the checker of tunnels", () => {
  const patience = { resumeMs: 20_000, recoveryMs: 5000 };
  const [whole, half] = [100, 50].map((bytes) => ({ plannedBytes: 100, bytes })) as [Flow, Flow];
  type Flow = TunnelEvidence["input"];
  const closing = { ended: "finished", bytesIn: "100", bytesOut: "200" };
  const audited = (...closings: Record<string, string>[]) => ({ audit: { openings: 1, closings } });
  const plan = { number: 7, kind: "pipes", exitCode: 3 } as const;
  const sound: TunnelEvidence = {
    plan,
    member: "a",
    agent: "a",
    askedAt: 100_000,
    endedAt: 130_000,
    ending: { reason: "finished", exitCode: 3 },
    starts: 1,
    input: whole,
    stdout: whole,
    stderr: whole,
    outputEnded: true,
    sentEndOfInput: true,
    sawEndOfInput: true,
    resumes: 0,
    faults: [],
    recording: { ...whole, isIncomplete: false },
    ...audited(closing),
  };
  const met = (fault: PastFault["fault"], victim: string, ...spans: [number, number][]) => ({
    faults: spans.map(([from, to]) => ({ fault, victim, from: from * 1000, to: to * 1000 })),
  });
  const cutShort = {
    ending: { reason: "link_lost", error: "its link broke" },
    input: half,
    stdout: half,
    outputEnded: false,
    sawEndOfInput: false,
    ...audited({ ended: "link_lost" }),
  } as const;
  const killed = { ...cutShort, ...met("kill", "a", [110, 111]) };
  const closed = { ...cutShort, ending: { reason: "closed", error: "it was closed" } } as const;
  const toBeClosed = { plan: { ...plan, stop: { how: "closed", afterMs: 0 } } } as const;
  const refused = { ...cutShort, ending: undefined, audit: undefined, recording: undefined };
  const port = { plan: { ...plan, kind: "port" } } as const;

  test.each<[string, Partial<TunnelEvidence>]>([
    ["a tunnel that finished", {}],
    ["one whose agent was killed", killed],
    ["one that was closed on purpose", { ...closed, ...toBeClosed, stoppedAt: 120_000 }],
    ["outages that add up to the resume time", { ...cutShort, ...met("freeze", "publisher", [105, 112], [116, 125]) }],
    [
      "a live command whose link was cut",
      { ...cutShort, plan: { ...plan, kind: "live" }, ...met("cut", "a", [129, 129]) },
    ],
    ["a start that is in doubt", { ...refused, refusal: { error: "the link broke", isCertain: false } }],
    ["a port that the kernel closed for a killed agent", { ...killed, ...port, sawEndOfInput: true }],
    [
      "a finish that a killed publisher missed",
      { ...audited({ ended: "link_lost" }), ...met("kill", "publisher", [130, 131]) },
    ],
    ["a gap in a recording that is marked", { recording: { ...half, wrongAt: 10, isIncomplete: true } }],
  ])("accepts %s", (_, change) => {
    expect(brokenTunnelPromises({ ...sound, ...change }, patience)).toEqual([]);
  });

  const breaches: Record<TunnelPromise, Partial<TunnelEvidence>[]> = {
    "what arrived is a prefix of what was sent": ["input", "stdout", "stderr"].map((name) => ({
      [name]: { ...whole, wrongAt: 0 },
    })),
    "a tunnel that finished carried everything": [
      { stderr: half },
      { input: half, sawEndOfInput: false },
      { outputEnded: false },
    ],
    "a tunnel that finished has its process's exit code": [{ ending: { reason: "finished", exitCode: 0 } }],
    "half an output does not pass for the whole": [{ ...killed, outputEnded: true }],
    "nothing starts twice": [{ starts: 2 }],
    "nothing starts if the mesh says so": [{ ...refused, refusal: { error: "a is away", isCertain: true } }],
    "input ends only when the caller ends it": [
      { sentEndOfInput: false },
      { ...killed, sawEndOfInput: true },
      { ...killed, ...port, ...met("term", "a", [110, 111]), sawEndOfInput: true },
    ],
    "an early end has a cause": [
      cutShort,
      { ...cutShort, ...met("kill", "a", [80, 81], [131, 132]) },
      { ...cutShort, ...met("kill", "publisher", [100, 110], [118, 128]) },
      { ...cutShort, ...met("read-only journal", "a", [100, 130]) },
      { ...cutShort, plan: { ...plan, kind: "live" } },
      { ...killed, ...closed },
      { ...closed, ...toBeClosed, stoppedAt: 131_000 },
    ],
    "an early end says why": [{ ...killed, ending: { reason: "interrupted" } }],
    "the audit log has one opening and one closing": [
      { ...killed, ...audited() },
      audited(closing, closing),
      { audit: { openings: 2, closings: [closing] } },
    ],
    "the audit log counts the bytes of a tunnel that finished": [
      audited({ ...closing, bytesIn: "99" }),
      audited({ ...closing, bytesOut: "100" }),
    ],
    "the audit log knows that a tunnel finished, unless a link broke": [
      { ...audited({ ended: "link_lost" }), ...met("kill", "publisher", [105, 106]) },
    ],
    "a recording is the output, unless it is marked incomplete": [
      { recording: { ...half, isIncomplete: false } },
      { ...killed, recording: { ...half, wrongAt: 10, isIncomplete: false } },
    ],
  };

  test.each(tunnelPromises)("catches a breach of: %s", (name) => {
    const broken = breaches[name].map((change) => brokenTunnelPromises({ ...sound, ...change }, patience));
    expect(broken).toEqual(breaches[name].map(() => [name]));
  });

  test("catches an entry of the audit log that has no partner", () => {
    const audit = new Map(Object.entries({ paired: audited(closing).audit, alone: audited().audit }));
    expect(auditViolations(audit)).toEqual([expect.stringContaining("alone")]);
  });

  test("catches whatever is left at the end", () => {
    const nothing = { processes: [], connections: 0, listed: [], waiting: [] };
    expect(leftoverViolations(nothing)).toEqual([]);
    for (const left of [{ processes: [42] }, { connections: 1 }, { listed: ["ab"] }, { waiting: [7] }])
      expect(leftoverViolations({ ...nothing, ...left })).toHaveLength(1);
  });

  test.each([
    ["abc", undefined],
    ["abde", 2],
    ["abcbc", 3],
    ["acb", 1],
    ["abcdee", 5],
  ])("finds where %s departs from abcde", (arrived, wrongAt) => {
    expect(compare(Buffer.from("abcde"), Buffer.from(arrived)).wrongAt).toBe(wrongAt);
  });

  test("makes text whose slices have whole characters", () => {
    const { text } = new SeededData(1).pools;
    expect([text.length, text.indexOf("\n") + 1]).toEqual([poolBytes.text, lineBytes]);
  });
});
