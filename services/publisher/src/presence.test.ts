import { pino } from "pino";
import { expect, test } from "vitest";
import { until } from "../../../test/support/process.ts";
import { Presence } from "./presence.ts";

test("drifting facts do not hold up an agent's stream while the context service is frozen, and other facts do", async () => {
  let reports = 0;
  const answer = { expired: false, admissions: [], evictions: [] };
  const context = { ReportPresence: () => (reports++ === 0 ? Promise.resolve(answer) : new Promise(() => {})) };
  const presence = new Presence(context, pino({ level: "silent" }), () => "");
  void presence.run(new AbortController().signal);
  await until("the first report", () => presence.healthy);

  const session = { uid: "a" };
  const steady = presence.update(session, { factsJson: "{}" }).then(() => "steady");
  const drifting = presence.update(session, { driftingFactsJson: "{}" }).then(() => "drifting");
  expect(await Promise.race([steady, drifting])).toBe("drifting");
});
