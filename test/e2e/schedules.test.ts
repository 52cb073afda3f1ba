import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { afterEach, describe, expect, test } from "vitest";
import { addRunbook, clientAs, Receiver } from "../support/automation.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { jsonLines, startMuster } from "../support/muster.ts";
import { runToEnd, until } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["web-1", "db-1"], web: true });
const job = (script: string, more = {}) => ({ job: { target: "web-1", function: "cmd.run", args: [script], ...more } });
const yearly = { cron: "@yearly" };
const denied = { code: "PERMISSION_DENIED" };

/** Oldest first. */
function untilSlots(name: string, test: (slots) => unknown) {
  return until(`the slots to pass ${test}`, async () => {
    const slots = (await mesh().client.schedules.get(name, { limit: 1000 })).slots.reverse();
    return test(slots) ? slots : undefined;
  });
}

afterEach(async () => {
  const { schedules, notifications } = mesh().client;
  for (const { name } of await schedules.list()) await schedules.remove(name);
  for (const { name } of await notifications.list()) await notifications.remove(name);
});

describe("the command", () => {
  test("says when an expression is due with no mesh, and refuses a bad one", async () => {
    const next = (...args: string[]) => startMuster(["--dir", "/nowhere", "schedule", "next", ...args]).finished;
    expect(
      await next("--cron", "30 2 * * *", "--tz", "Europe/Berlin", "--after", "2027-03-27T12:00:00Z", "--count", "2"),
    ).toMatchObject({
      stdout: "2027-03-28T01:00:00Z\n2027-03-29T00:30:00Z\n",
    });
    expect(await next("--cron", "30 2 * * *", "--tz", "Berlin")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("not a time zone"),
    });
  });

  test("takes a job with its own flags, prints three times, and triggers it", async () => {
    const command = ["exec", "web-1", "--env", "A=b", "--", "sh", "-c", 'echo "$A $0"', "--json"];
    const added = await mesh().muster(
      "schedule",
      "add",
      "nightly",
      "--cron",
      "0 3 * * *",
      "--tz",
      "Asia/Kolkata",
      "--",
      ...command,
    );
    expect(added.stdout).toMatch(/^(\d{4}-\d\d-\d\dT21:30:00Z\n){3}$/);
    const id = (await mesh().muster("schedule", "trigger", "nightly")).stdout.trim();
    expect(await mesh().client.watch(id).results()).toMatchObject([{ stdout: "b --json\n" }]);
    expect(await mesh().client.job(id)).toMatchObject({ labels: { "muster/schedule": "nightly" } });
    expect(jsonLines((await mesh().muster("schedule", "show", "nightly", "--json")).stdout)).toMatchObject([
      {
        action: expect.stringContaining("exec --env A=... web-1 sh -c"),
        next: [{}, {}, {}].map(() => expect.any(String)),
        slots: [{ outcome: "started", job: id, triggeredBy: "admin" }],
      },
    ]);
    const refused = await mesh().muster("schedule", "add", "x", "--every", "1h", "--", "sh", "*", "--async", "true");
    expect(refused).toMatchObject({ code: 2, stderr: "muster: --async means nothing in a schedule\n" });
  });
});

describe("a schedule", () => {
  test("gives each slot one entry, and starts it once, through edits and a pause", async () => {
    const { schedules } = mesh().client;
    const ran = new Marker(mesh());
    const add = (word: string) =>
      schedules.add("tick", { everyMs: 1000, overlap: "allow", ...job(ran.add(`$MUSTER_JOB_ID ${word}`)) });
    await add("old");
    await ran.untilLines(1);
    await until(
      "the edit to be used",
      async () => (await add("new")) && ran.lines.some((line) => line.endsWith("new")),
    );
    await schedules.pause("tick");
    const slots = await untilSlots(
      "tick",
      (all) => all.at(-1).reason === "paused" && all.every(({ job, result }) => !job || result),
    );
    const times = slots.map(({ at }) => Date.parse(at));
    expect(times).toEqual(times.map((_, i) => times[0] + 1000 * i));
    expect(ran.lines.map((line) => line.split(" ")[0]).sort()).toEqual(slots.flatMap(({ job }) => job ?? []).sort());
  });

  test.each([
    ["skip", { outcome: "skipped", reason: "overlap" }, 1],
    ["queue", {}, 2],
    ["allow", { outcome: "started" }, 2],
  ])("with the overlap %s, a second slot is %j", async (overlap, second, runs) => {
    const { schedules } = mesh().client;
    const [ran, gate] = [new Marker(mesh()), new Marker(mesh())];
    await schedules.add("slow", { ...yearly, overlap, ...job(`${ran.add()}; ${gate.wait}`) });
    await schedules.trigger("slow");
    const { at: _, triggeredBy: __, job: ___, startedAt: ____, ...slot } = await schedules.trigger("slow");
    expect(slot).toEqual(second);
    gate.open();
    await untilSlots("slow", (slots) => slots.length === 2 && slots.every(({ job, result }) => !job || result));
    expect(ran.lines).toHaveLength(runs);
  });

  test("starts a runbook once at its time, and each slot needs its own approval from somebody else", async () => {
    const { schedules, executions } = mesh().client;
    const name = await addRunbook(mesh(), {
      target: "web-1",
      approvals: 1,
      parameters: { key: { type: "secret" } },
      steps: [{ sh: '[ "$PARAM_KEY" = "scheduled"-secret ]' }],
    });
    const added = await schedules.add("once", {
      at: new Date(Date.now() + 1500),
      runbook: { name, parameters: { key: "scheduled-secret" } },
    });
    expect(added).toMatchObject({ action: `runbook run ${name} key=...`, next: [expect.any(String)] });
    const [{ execution }] = await untilSlots("once", (slots) => slots.length > 0);
    await expect(executions.approve(execution)).rejects.toMatchObject(denied);
    await (await clientAs(mesh(), { name: "approver", role: "operator" })).executions.approve(execution);
    await untilSlots("once", ([{ result }]) => result === "succeeded");
    expect(await executions.get((await schedules.trigger("once")).execution)).toMatchObject({
      state: "awaiting_approval",
      schedule: "once",
    });
    expect((await schedules.get("once")).next).toEqual([]);
    expect((await runToEnd("grep", ["-rl", "scheduled-secret", join(mesh().root, "redis")])).code).toBe(1);
  });

  test("has its maker's scope, is paused with a notification when that token ends, and can be adopted", async () => {
    const { schedules, tokens, notifications } = mesh().client;
    const receiver = await Receiver.start();
    await notifications.add("ops", { url: receiver.url, on: ["failed"] });
    const maker = await clientAs(mesh(), { name: "maker", role: "operator", scope: { target: "web-*" } });
    const other = await clientAs(mesh(), { name: "other", role: "operator" });
    await schedules.add("theirs", { ...yearly, ...job("true") });
    await expect(maker.schedules.add("mine", { ...yearly, ...job("true", { target: "db-1" }) })).rejects.toMatchObject(
      denied,
    );
    await expect(maker.schedules.add("theirs", { ...yearly, ...job("true") })).rejects.toMatchObject(denied);
    await maker.schedules.add("mine", { ...yearly, ...job("true", { target: "web-1 or I@late:yes" }) });
    expect(await maker.schedules.list()).toMatchObject([{ name: "mine", owner: "maker", meshOwned: false }]);
    for (const verb of ["trigger", "pause", "remove", "adopt"])
      await expect(other.schedules[verb]("mine")).rejects.toMatchObject(denied);

    await mesh().client.label("db-1", { late: "yes" });
    expect(await schedules.trigger("mine")).toMatchObject({
      reason: "refused",
      error: expect.stringContaining("outside the scope"),
    });
    await tokens.revoke("maker");
    expect((await receiver.untilMessages(2)).map(({ type }) => type)).toEqual(["schedule.failed", "schedule.orphaned"]);
    expect(await schedules.get("mine")).toMatchObject({ paused: true, orphaned: true });
    await expect(schedules.resume("mine")).rejects.toThrow("muster schedule adopt mine");
    await schedules.adopt("mine");
    expect(await schedules.get("mine")).toMatchObject({ paused: false, meshOwned: true });
    expect(await schedules.trigger("mine")).toMatchObject({ error: expect.stringContaining("outside the scope") });
    await mesh().client.label("db-1", { late: null });
    expect(await schedules.trigger("mine")).toMatchObject({ outcome: "started" });
  });

  test.each([
    [{ at: new Date(1000) }, "that time has passed"],
    [{ everyMs: 60_000, jitterMs: 61_000 }, "more than the 1m between two slots"],
    [{ cron: "0 25 * * *" }, "not a cron expression"],
    [{ ...yearly, ...job("true", { target: "nobody" }) }, "matches no member"],
    [{ ...yearly, job: undefined, runbook: { name: "nope" } }, "there is no runbook"],
  ])("is refused with %j", async (options, problem) => {
    await expect(mesh().client.schedules.add("bad", { ...job("true"), ...options })).rejects.toThrow(problem);
  });
});

describe("a notification", () => {
  test("is signed, links to the console, and tells of a timeout, a recovery and a request", async () => {
    const [receiver, slack] = [await Receiver.start(), await Receiver.start()];
    const { notifications, runbooks, executions } = mesh().client;
    const added = await mesh().muster(
      "notify",
      "add",
      "ops",
      "--url",
      receiver.url,
      "--on",
      "failed,recovered,approval",
    );
    await notifications.add("chat", { url: `${slack.url}/T0/private`, on: ["failed"], format: "slack" });
    const fixed = new Marker(mesh());
    const name = await addRunbook(mesh(), {
      target: "web-1",
      parameters: { note: {} },
      steps: [{ sh: `echo $PARAM_NOTE; ${fixed.wait}`, timeout: "200ms" }],
    });
    const failed = await runbooks.run(name, { parameters: { note: "private" } }).finished();
    await addRunbook(mesh(), { name, target: "web-1", steps: [{ sh: "true" }] });
    for (let i = 0; i < 2; i++) await runbooks.run(name).finished();
    await addRunbook(mesh(), { name, target: "web-1", approvals: 1, steps: [{ sh: "true" }] });
    const asked = await runbooks.run(name).id;

    expect(await receiver.untilMessages(3)).toMatchObject([
      {
        type: "execution.failed",
        data: { runbook: name, url: `${mesh().webUrl}/executions/${failed.id}`, counts: { failed: 1 } },
      },
      { type: "execution.recovered" },
      { type: "execution.approval", data: { execution: asked } },
    ]);
    for (const { body, headers } of receiver.requests) new Webhook(added.stdout.trim()).verify(body, headers);
    expect(await slack.untilMessages(1)).toEqual([
      { text: expect.stringMatching(/failed: 1 failed .* <http:.*\|Open in muster>$/) },
    ]);
    const audit = [];
    for await (const entry of mesh().client.audit({ action: "AddNotification" })) audit.push(entry);
    expect(
      JSON.stringify([receiver.messages, slack.messages, await notifications.list(), audit]) + mesh().logs,
    ).not.toContain("private");
    await executions.cancel(asked);
  });

  test("is retried under one id, in order, follows no redirect, and shows in the list while it fails", async () => {
    const [receiver, elsewhere] = [await Receiver.start(), await Receiver.start()];
    const { notifications, schedules } = mesh().client;
    receiver.answer = [307, { location: elsewhere.url }];
    await notifications.add("ops", { url: receiver.url, on: ["failed", "recovered"] });
    for (const script of ["false", "false", "true"]) {
      await schedules.add("flaky", { ...yearly, ...job(script) });
      await schedules.trigger("flaky");
      await untilSlots("flaky", (slots) => slots.at(-1).result);
    }
    await until("a second attempt", () => receiver.requests.length >= 2);
    expect((await mesh().muster("notify", "list")).stdout).toContain(
      "failing: the receiver answered 307, and redirects are not followed; 2 waiting",
    );
    const [first, second] = receiver.requests;
    expect(second).toMatchObject({ body: first.body, headers: { "webhook-id": first.headers["webhook-id"] } });
    await expect(notifications.test("ops")).rejects.toThrow("answered 307");

    receiver.answer = [200];
    await notifications.test("ops");
    const types = (await receiver.untilMessages(3)).map(({ type }) => type).filter((type) => type !== "test");
    expect([types, elsewhere.requests]).toEqual([["schedule.failed", "schedule.recovered"], []]);
    await until("the list to be clear", async () => (await notifications.list())[0].waiting === 0);
    expect(await notifications.list()).toMatchObject([{ failing: false }]);
  });

  test("tells once of a schedule whose slots wait behind one that does not end", async () => {
    const [receiver, gate] = [await Receiver.start(), new Marker(mesh())];
    const { notifications, schedules } = mesh().client;
    await notifications.add("ops", { url: receiver.url, on: ["missed"] });
    await schedules.add("stuck", { everyMs: 1000, ...job(gate.wait) });
    await untilSlots("stuck", (slots) => slots.filter(({ reason }) => reason === "overlap").length > 3);
    gate.open();
    await receiver.untilMessages(1);
    await notifications.test("ops");
    expect(receiver.messages).toMatchObject([{ type: "schedule.blocked", data: { skipped: 3 } }, { type: "test" }]);
  });

  test("tells of drift, in the example that checks for it", async () => {
    const receiver = await Receiver.start();
    const { notifications, runbooks, schedules } = mesh().client;
    const folder = join(mesh().root, "sysctl.d");
    await notifications.add("ops", { url: receiver.url, on: ["failed", "recovered"] });
    await runbooks.add("examples/runbooks/baseline.yml");
    const command = ["runbook", "run", "baseline", `folder=${folder}`, "--check", "--fail-on-change"];
    await mesh().muster("schedule", "add", "drift", "--cron", "0 3 * * *", "--jitter", "10m", "--", ...command);
    await schedules.trigger("drift");
    expect(await receiver.untilMessages(1)).toMatchObject([{ type: "schedule.failed", data: { result: "changed" } }]);
    mkdirSync(folder);
    writeFileSync(join(folder, "90-baseline.conf"), readFileSync("examples/runbooks/files/90-baseline.conf"));
    chmodSync(join(folder, "90-baseline.conf"), 0o644);
    await schedules.trigger("drift");
    expect((await receiver.untilMessages(2))[1]).toMatchObject({ type: "schedule.recovered" });
  });

  test.each([
    [{ url: "ftp://example.com/private" }, "must begin with https://"],
    [{ url: "http://me:private@127.0.0.1" }, "cannot have a user"],
    [{ on: ["fail"] }, "not one of failed"],
  ])("is refused with %j", async (options, problem) => {
    await expect(
      mesh().client.notifications.add("bad", { url: "http://127.0.0.1", on: ["failed"], ...options }),
    ).rejects.toThrow(problem);
  });
});
