// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are runbooks
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { addRunbook, clientAs, Receiver } from "../support/automation.ts";
import { accessibilityFaults, button, eventually, goToView, sharedBrowser, signIn } from "../support/console.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { uses } from "../support/programs.ts";

await uses("chromium");

const mesh = sharedMesh({ agents: ["web-1", "web-2"], web: true });
const newPage = sharedBrowser();
const open = async (path: string, client = mesh().client) => signIn(await newPage(), client, path);
const gridOf = (page: Page) => page.getByRole("region", { name: "Members by steps" });
const rowsOn = async (page: Page) =>
  (await gridOf(page).locator("tbody tr[aria-rowindex]").allInnerTexts()).map((row) => row.split(/\s+/).join(" "));
const buttonsOn = (page: Page) => page.locator("main .mantine-Button-root").allInnerTexts();
const idOn = (page: Page) => new URL(page.url()).pathname.split("/")[2] ?? "";

/** Presses a button, and then the one in the dialog that it opens. */
async function confirm(page: Page, opener: string, verb: string): Promise<void> {
  await button(page, opener).click();
  await button(page.getByRole("dialog"), verb).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

test("a runbook runs from its form, which refuses a bad parameter, and its secret never shows again", async () => {
  const seen = new Marker(mesh());
  const runbook = {
    name: "release",
    target: "web-1",
    parameters: {
      version: { type: "text", pattern: "\\d+\\.\\d+", required: true },
      workers: { type: "number", default: 4 },
      channel: { type: "choice", choices: ["stable", "beta"], default: "stable" },
      force: { type: "boolean", default: false },
      key: { type: "secret" },
    },
    steps: [{ id: "note", sh: seen.add("$PARAM_VERSION $PARAM_WORKERS $PARAM_CHANNEL $PARAM_FORCE $PARAM_KEY") }],
  };
  await addRunbook(mesh(), runbook);
  const page = await open("/runbooks/release");
  await page.getByLabel("version").fill("latest");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText("The parameter version must match").waitFor();

  await page.getByLabel("version").fill("1.10");
  await page.getByLabel("channel").selectOption("beta");
  await page.getByLabel("force").selectOption("true");
  await page.getByLabel("key").fill("hunter2");
  await page.keyboard.press("Enter");
  expect(await page.getByRole("figure").innerText()).toBe(
    "muster runbook run release version=1.10 channel=beta force=true --param-file key=FILE",
  );
  await addRunbook(mesh(), { ...runbook, target: "web-*" });
  await button(page, "Run on 1 member").click();
  await page.getByRole("alert").getByText("look at the new plan").waitFor();
  await button(page, "Run on 2 members").click();
  await eventually(() => rowsOn(page)).toEqual(["web-1 succeeded", "web-2 succeeded"]);
  expect(seen.lines).toEqual(["1.10 4 beta true hunter2", "1.10 4 beta true hunter2"]);
  await page.getByText("key=(secret)").waitFor();
  expect(await page.content()).not.toContain("hunter2");

  await page.getByRole("link", { name: "Run again" }).click();
  await page.getByRole("region", { name: "Executions" }).waitFor();
  expect(await page.getByLabel("version").inputValue()).toBe("1.10");
  expect(await page.getByLabel("key").inputValue()).toBe("");
  expect(page.url() + (await page.content())).not.toContain("hunter2");
});

test("the grid follows an execution through a failure, its undo and a resumption", async () => {
  const [gate, mended] = [new Marker(mesh()), new Marker(mesh())];
  const check = `[ $MUSTER_MEMBER_ID = web-1 ] || [ -e ${mended.path} ] || { echo broken >&2; exit 7; }`;
  const steps = [
    { id: "install", sh: "true", undo: { sh: "echo rolled back" } },
    { id: "check", sh: `${gate.wait}; ${check}` },
  ];
  const name = await addRunbook(mesh(), { target: "web-*", steps });
  const page = await open(`/executions/${await mesh().client.runbooks.run(name).id}`);
  await eventually(() => rowsOn(page)).toEqual(["web-1 succeeded running", "web-2 succeeded running"]);
  gate.open();
  await eventually(() => rowsOn(page)).toEqual(["web-1 succeeded succeeded", "web-2 undone failed"]);

  await page.getByRole("link", { name: "failed: check on web-2" }).press("Enter");
  await page.getByRole("dialog").getByText("broken", { exact: true }).waitFor();
  expect(page.url()).toContain("?member=web-2&step=check");
  expect(await accessibilityFaults(page)).toEqual([]);
  await page.keyboard.press("Escape");
  await button(page, "1 failed").click();
  await eventually(() => rowsOn(page)).toEqual(["web-2 undone failed"]);
  await button(page, "1 failed").click();

  mended.open();
  await confirm(page, "Resume from the failure", "Resume");
  await eventually(() => rowsOn(page)).toEqual(["web-1 succeeded succeeded", "web-2 succeeded succeeded"]);
});

test("a runbook token asks and sees only its own, and somebody else rejects or approves", async () => {
  const steps = [{ id: "greet", exec: ["echo", "hello", "${{ params.who }}"] }];
  const runbook = { target: "web-*", approvals: 1, parameters: { who: { type: "text" } }, steps };
  for (const name of ["ci-greet", "other"]) await addRunbook(mesh(), { ...runbook, name });
  const own = await mesh().client.runbooks.run("ci-greet", { parameters: { who: "admin" } }).id;
  const ci = await clientAs(mesh(), { name: "ci", role: "operator", scope: { runbooks: ["ci-*"] } });
  const [asker, approver] = [await open("/", ci), await open(`/executions/${own}`)];
  await approver.getByText("somebody else must approve it").waitFor();
  expect(await buttonsOn(approver)).toEqual(["Cancel"]);

  await eventually(() => asker.locator("main").getByRole("link").allInnerTexts()).toEqual(["ci-greet"]);
  const sections = await asker.getByRole("navigation").getByRole("link").allInnerTexts();
  expect(sections).toEqual(["Runbooks", "Executions", "Sessions"]);
  await asker.getByRole("link", { name: "ci-greet" }).click();
  await asker.getByText("No executions").waitFor();
  expect(await buttonsOn(asker)).toEqual(["Review"]);
  await asker.getByLabel("who").fill("world");
  await confirm(asker, "Review", "Ask for approval");
  await goToView(approver, "/approvals");
  await approver.getByRole("row", { name: "who=world" }).getByRole("link").click();
  await approver.getByText("exec echo hello world").waitFor();
  await approver.getByText("web-[1-2]").waitFor();
  await button(approver, "Reject").click();
  await approver.getByLabel("Reason").fill("not on a Friday");
  await button(approver, "Reject it").click();
  await asker.getByText("not on a Friday").waitFor();

  await asker.getByRole("link", { name: "Run again" }).click();
  await confirm(asker, "Review", "Ask for approval");
  await goToView(approver, `/executions/${idOn(asker)}`);
  await confirm(approver, "Approve", "Approve it");
  await asker.getByRole("link", { name: "succeeded: greet on web-2" }).click();
  await asker.getByRole("dialog").getByText("hello world", { exact: true }).waitFor();
  for await (const entry of mesh().client.audit({ who: "ci" })) expect(entry.refusal).toBeUndefined();
});

test("a schedule is added, triggered and paused, and keeps its ledger", async () => {
  const page = await open("/schedules");
  await button(page, "New schedule").click();
  const fields = { Name: "yearly", Target: "web-1", Command: "true", When: "61 * * * *" };
  for (const [label, text] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(text);
  await page.locator('[aria-invalid="true"]').waitFor();
  await page.getByLabel("When").fill("0 0 29 2 *");
  await page.getByText("Next, in your own zone").waitFor();
  await button(page, "Add the schedule").click();
  await page.getByText("No slot has come yet").waitFor();
  await confirm(page, "Trigger", "Trigger it");
  await page.getByRole("row", { name: "triggered by admin" }).waitFor();
  await button(page, "Pause").click();
  await button(page, "Resume").waitFor();
  const { paused, slots } = await mesh().client.schedules.get("yearly");
  expect(paused).toBe(true);
  await page.getByRole("link", { name: slots[0]?.job }).click();
  await page.getByRole("article", { name: "web-1" }).waitFor();
});

test("a notification is added and tested, and shows when it fails", async () => {
  const receiver = await Receiver.start();
  const page = await open("/notifications");
  await button(page, "New notification").click();
  await page.getByLabel("Name").fill("chat");
  await page.getByLabel("URL").fill(`${receiver.url}/private-path`);
  await page.keyboard.press("Enter");
  await page.getByRole("figure").getByText("whsec_").waitFor();
  await button(page, "Done").click();
  await button(page, "Test").click();
  await page.getByRole("row", { name: "working" }).getByText("took the test").waitFor();
  expect(receiver.messages).toMatchObject([{ type: "test" }]);
  receiver.answer = [500];
  await button(page, "Test").click();
  await page.getByRole("row", { name: "failing" }).getByText("answered 500").waitFor();
  expect(await page.content()).not.toMatch(/whsec_|private-path/);
  await confirm(page, "Remove", "Remove it");
  await page.getByText("Nobody is told of failures yet").waitFor();
});

test("what users and members wrote stays text, and a viewer is offered no change", async () => {
  const hostile = "<img src=x onerror=document.title=1>\u202e\x1b[8m";
  const { runbooks, executions, schedules } = mesh().client;
  const runbook = {
    description: hostile,
    target: "web-1",
    parameters: { note: { type: "text", default: hostile } },
    steps: [{ id: "say", exec: ["sh", "-c", 'echo "$0"; false', "${{ params.note }}"] }],
  };
  const name = await addRunbook(mesh(), runbook);
  const failed = (await runbooks.run(name).finished()).id;
  const guarded = await addRunbook(mesh(), { ...runbook, approvals: 1 });
  const [asking, rejected] = [await runbooks.run(guarded).id, await runbooks.run(guarded).id];
  await executions.reject(rejected, hostile);
  await schedules.add("odd", { cron: "0 0 29 2 *", runbook: { name, parameters: { note: hostile } } });

  const page = await open("/runbooks", await clientAs(mesh(), { name: "looks", role: "viewer" }));
  const views = {
    "/runbooks": "td",
    [`/runbooks/${name}`]: "td",
    "/executions": "td",
    [`/executions/${rejected}`]: "dd .lines",
    "/approvals": "td",
    [`/executions/${asking}`]: ".plan",
    "/schedules": "td",
    "/schedules/odd": "dd",
    [`/executions/${failed}?member=web-1&step=say`]: '[role="dialog"] .sunken',
  };
  for (const [path, place] of Object.entries(views)) {
    await goToView(page, path);
    await page.locator(place, { hasText: "onerror" }).first().waitFor();
    expect(await page.locator('img[src="x"]').count(), path).toBe(0);
    expect(await page.locator("body").innerText(), path).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
    expect(await buttonsOn(page), path).toEqual([]);
  }
  expect(await page.locator(".plan").innerText()).toContain("\\u202e\\x1b[8m");
});

test("a long grid is drawn only where it is scrolled to", async () => {
  const ids = Array.from({ length: 150 }, (_, i) => `host-${String(i).padStart(3, "0")}`);
  await Promise.all(ids.map((id) => mesh().client.contexts.add(id, `ssh://${id}.invalid`, { gateway: "nobody" })));
  const name = await addRunbook(mesh(), { target: "host-*", steps: [{ id: "rest", wait: "1ms" }] });
  const page = await open(`/executions/${await mesh().client.runbooks.run(name).id}`);
  await gridOf(page).press("End");
  await page.getByRole("link", { name: "succeeded: rest on host-149" }).waitFor();
  expect((await rowsOn(page)).length).toBeLessThan(40);
});
