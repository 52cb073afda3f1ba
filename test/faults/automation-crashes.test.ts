// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are runbooks
import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { addRunbook, Receiver, untilExecution } from "../support/automation.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { until } from "../support/process.ts";

const agents = ["a", "b", "c"];
const mesh = sharedMesh({ agents, split: true, serve: ["--grace", "1s", "--approval-ttl", "1s", "--drain", "100ms"] });
const kill = (name) => mesh().services.get(name).stop("SIGKILL");
const untilServing = () => until("the service", () => mesh().client.runbooks.list());
const restart = async (name) => (await mesh().startService(name)) && untilServing();

test("a mesh without the service is healthy, and says how to add it", async () => {
  expect(await mesh().muster("status")).toMatchObject({ code: 0, stdout: expect.not.stringContaining("automation") });
  expect(await mesh().muster("schedule", "list")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("muster serve automation"),
  });
  await restart("automation");
  expect((await mesh().client.health()).parts).toHaveProperty("automation");
});

test("an execution, its watcher, a schedule and a message all go on through kill -9 of the service", async () => {
  const { schedules, notifications } = mesh().client;
  const [ran, gate, ticks, receiver] = [
    new Marker(mesh()),
    new Marker(mesh()),
    new Marker(mesh()),
    await Receiver.start(),
  ];
  receiver.answer = [500];
  await notifications.add("ops", { url: receiver.url, on: ["failed", "missed"] });
  const expiring = await mesh().client.runbooks.run(
    await addRunbook(mesh(), { target: "a", approvals: 1, steps: [{ sh: "true" }] }),
  ).id;
  await schedules.add("tick", {
    everyMs: 1000,
    overlap: "allow",
    job: { target: "a", function: "cmd.run", args: [ticks.add("$MUSTER_JOB_ID")] },
  });
  const steps = [
    { id: "one", sh: `${ran.add("one")}; ${gate.wait}; echo out` },
    { sh: ran.add("two $OUT"), env: { OUT: "${{ steps.one.stdout.trim() }}" } },
  ];
  const watcher = mesh().spawn("runbook", "run", await addRunbook(mesh(), { target: "*", steps }), "--json");
  await Promise.all([ran.untilLines(3), ticks.untilLines(1), until("an attempt", () => receiver.requests[0])]);

  await kill("automation");
  const killedAt = Date.now();
  gate.open();
  receiver.answer = [204];
  await until("three slots to pass", () => Date.now() - killedAt > 3000);
  await restart("automation");

  const { code, stdout } = await watcher.finished;
  expect([code, jsonLines(stdout).length, ran.lines.sort()]).toEqual([
    0,
    6,
    [...Array(3).fill("one"), ...Array(3).fill("two out")],
  ]);
  await ticks.untilLines(ticks.lines.length + 1);
  await schedules.pause("tick");
  const slots = await until("the slots to end", async () => {
    const all = (await schedules.get("tick")).slots.reverse();
    return all.at(-1).reason === "paused" && all.every(({ job, result }) => !job || result) && all;
  });
  const times = slots.map(({ at }) => Date.parse(at));
  expect(times).toEqual(times.map((_, i) => times[0] + 1000 * i));
  expect(ticks.lines.sort()).toEqual(slots.flatMap(({ job }) => job ?? []).sort());
  const [expired, missed] = await receiver.untilMessages(2);
  expect(expired).toMatchObject({ data: { execution: expiring, state: "expired" } });
  expect(missed).toMatchObject({
    type: "schedules.missed",
    data: { total: slots.filter(({ outcome }) => outcome === "missed").length },
  });
  expect(new Set(receiver.requests.map(({ headers }) => headers["webhook-id"])).size).toBe(2);
  await Promise.all([schedules.remove("tick"), notifications.remove("ops")]);
});

test("a lost step waits for the truth or for a person, and machines that go offline together are one message", async () => {
  const { executions, notifications, runbooks } = mesh().client;
  const [ran, gate, receiver] = [new Marker(mesh()), new Marker(mesh()), await Receiver.start()];
  await notifications.add("ops", { url: receiver.url, on: ["offline", "recovered"] });
  const steps = [
    { sh: "true", undo: { sh: ran.add("undo $MUSTER_MEMBER_ID") } },
    { sh: `${ran.add("slow $MUSTER_MEMBER_ID")}; ${gate.wait}; echo truth`, retry: { times: 3, every: 0 } },
    { on: "c", sh: ran.add("last $FOR"), env: { FOR: "${{ member.id }}" } },
  ];
  const handle = runbooks.run(await addRunbook(mesh(), { target: "L@a,b", steps }));
  const id = await handle.id;
  await ran.untilLines(2);
  await Promise.all(["a", "b"].map((agent) => mesh().agents.get(agent).stop("SIGKILL")));
  await untilExecution(mesh(), id, ({ counts }) => counts.lost === 2);
  expect(await receiver.untilMessages(1)).toMatchObject([{ type: "members.offline", data: { names: ["a", "b"] } }]);
  await expect(executions.resume(id)).rejects.toThrow("muster execution resolve");
  expect(ran.lines).toHaveLength(2);

  await executions.resolve(id, "b", "succeeded");
  gate.open();
  await Promise.all(["a", "b"].map((agent) => mesh().startAgent(agent)));
  const slow = (await handle.results()).filter(({ step }) => step === "step_2");
  expect(slow).toMatchObject([
    { agent: "b", resolvedBy: "admin" },
    { agent: "a", status: "succeeded", stdout: "truth\n" },
  ]);
  expect(ran.lines.slice(2)).toEqual(["last b", "last a"]);
  expect((await receiver.untilMessages(2))[1]).toMatchObject({ type: "members.online", data: { count: 2 } });
  await notifications.remove("ops");
});

test("a member that is removed, and whose id another machine takes, gets no more steps", async () => {
  const { runbooks } = mesh().client;
  const [ran, gate] = [new Marker(mesh()), new Marker(mesh())];
  const stages = [
    { target: "a", steps: [{ sh: gate.wait }] },
    { target: "L@b,c", steps: [{ sh: ran.add() }] },
  ];
  const handle = runbooks.run(await addRunbook(mesh(), { stages }));
  await handle.id;
  await mesh().client.remove((await mesh().client.members("c")).members);
  await mesh().agents.get("c").finished;
  rmSync(mesh().agentDir("c"), { recursive: true });
  await mesh().startAgent("c");
  gate.open();
  expect((await handle.results()).find(({ agent }) => agent === "c")).toMatchObject({
    status: "unreachable",
    reason: "member_removed",
  });
  expect(ran.lines).toEqual(["b"]);
});
