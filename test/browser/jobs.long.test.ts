import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Notifier } from "@muster/base";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { Ansible } from "../support/ansible.ts";
import { button, eventually, goToView, sharedBrowser, signIn } from "../support/console.ts";
import { Marker, sh, sharedMesh } from "../support/fixtures.ts";
import { musterPath } from "../support/muster.ts";
import { cleanEnv, runToEnd } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("chromium", "debian-ansible", "python3");

const mesh = sharedMesh({ agents: ["web-1", "web-2", "web-3"], web: true, serve: ["--grace", "5m"] });
const newPage = sharedBrowser();
const open = async (path: string) => signIn(await newPage(), mesh().client, path);
const cellsOn = (page: Page) =>
  page
    .getByRole("list", { name: "Runs" })
    .getByRole("link")
    .evaluateAll((links) => links.map(({ title }) => title.split(": ")[1]));

/** Returns the new job's id. */
async function confirm(page: Page, members: string): Promise<string> {
  await button(page, "Review and run").click();
  await button(page, `Run on ${members}`).click();
  await page.waitForURL(/\/jobs\/\w+$/);
  return page.url().split("/").at(-1) ?? "";
}

async function specOf(id: string) {
  const { id: _, ...spec } = await mesh().client.spec(id);
  return spec;
}

test("a command runs from the form, its command line publishes the same job, and so does running it again", async () => {
  const page = await open("/run");
  await page.getByLabel("Target").fill("web-*");
  await page.getByText("It matches 3 members, 3 online.").waitFor();
  await page
    .getByLabel("Command", { exact: true })
    .last()
    .fill(`echo "it's $GREETING"\n[ $MUSTER_MEMBER_ID = web-2 ] && echo odd || echo usual`);
  await page.getByLabel("At a time").fill("1, 50%");
  await page.getByLabel("Failures allowed").fill("34%");
  await page.getByLabel("Canaries").fill("web-3");
  await page.getByLabel("Wait between stages").fill("soon");
  await page.getByText('"soon" is not a duration').waitFor();
  await page.getByLabel("Wait between stages").fill("10ms");
  await button(page, "Show options").click();
  await page.getByLabel("Timeout").fill("1m30s");
  await page.getByLabel("Exit codes that succeed").fill("0,2");
  await page.getByLabel(/^Strict/).check();
  await button(page, "Add a variable").click();
  await page.getByLabel("Name of variable 1").fill("GREETING");
  await page.getByLabel("Value of variable 1").fill("a $(day)");
  const line = await page.getByRole("figure", { name: "Command line" }).locator("code").textContent();
  const id = await confirm(page, "3 members");

  await eventually(() => page.getByRole("article").getByRole("heading").allInnerTexts()).toEqual([
    "web-2",
    "web-[1,3]",
  ]);
  expect(await page.getByRole("article").first().locator("pre").innerText()).toMatch(
    / it's a \$\(day\)\n+-usual\n+\+odd/,
  );

  const script = `muster() { "${process.execPath}" "${musterPath}" --dir "${mesh().dir}" "$@"; }; ${line} --async`;
  const fromShell = (await runToEnd("sh", ["-c", script], { env: cleanEnv() })).stdout.trim();
  await page.getByRole("link", { name: "Run again" }).click();
  const again = await confirm(page, "3 members");
  const spec = await specOf(id);
  expect(spec).toMatchObject({ batch: [1, "50%"], canary: "web-3", timeoutMs: 90_000, strict: true });
  expect([await specOf(fromShell), await specOf(again), again === id]).toEqual([spec, spec, false]);
});

test("a job is not published to members that were not confirmed, nor twice after a lost answer", async () => {
  const marker = new Marker(mesh());
  await mesh().client.label("web-1", { due: "yes" });
  const page = await open("/run?target=I@due:yes");
  await page.getByPlaceholder("uptime").fill(marker.add());
  await button(page, "Review and run").click();
  await button(page, "Run on 1 member").waitFor();
  await mesh().client.label("web-2", { due: "yes" });
  await button(page, "Run on 1 member").click();
  await page.getByText("The target now matches other members").waitFor();

  const released = new Notifier();
  await page.route("**/Publish", async (route) => {
    if (route.request().postDataJSON().dryRun) return route.continue();
    await route.fetch();
    await released.wait();
    await route.abort();
  });
  await button(page, "Run on 2 members").click();
  await marker.untilLines(2);
  await page.keyboard.press("Escape");
  released.notify();
  await page.getByRole("dialog").getByText("the job may have started").waitFor();
  await page.unrouteAll();
  await button(page, "Go back").click();
  await mesh()
    .client.watch(await confirm(page, "2 members"))
    .results();
  expect(marker.lines.sort()).toEqual(["web-1", "web-2"]);
});

test("an Ansible module gets a form from its own options, and a play shows as tasks by hosts", async () => {
  const ansible = await Ansible.install("debian-ansible", join(mesh().root, "ansible"), mesh().dir);
  expect(await ansible.muster("ansible", "sync")).toMatchObject({ code: 0 });
  const path = join(mesh().root, "settings");
  const page = await open("/run?target=web-1");
  await page.getByText("Function", { exact: true }).click();
  await page.getByPlaceholder("Search functions").fill("lineinfile");
  await page.getByRole("option", { name: "ansible.builtin.lineinfile" }).click();
  await page.getByText('Fill in the field "path"').waitFor();
  expect(await page.getByLabel("state", { exact: true }).locator("option").allInnerTexts()).toEqual([
    "(default: present)",
    "absent",
    "present",
  ]);
  await page.getByRole("textbox", { name: "path" }).fill(path);
  await page.getByRole("textbox", { name: "line", exact: true }).fill("a = 1");
  await page.getByLabel("create", { exact: true }).selectOption("true");
  await confirm(page, "1 member");
  await page.getByRole("article").getByText("line added").waitFor();
  expect(readFileSync(path, "utf8")).toBe("a = 1\n");

  const tasks = [
    { name: "Greet", debug: { msg: "hello" } },
    { name: "Check", fail: { msg: "no room" }, when: "inventory_hostname == 'web-2'" },
  ];
  await ansible.play("web-1,web-2", tasks, { name: "A release" }).finished;
  await page.getByRole("navigation").getByRole("link", { name: "Jobs" }).click();
  await page.getByRole("link", { name: /A release/ }).click();
  const table = page.getByRole("region", { name: "Tasks by hosts" });
  await table.getByRole("row", { name: /^Check.* failed skipped 1 skipped, 1 failed$/ }).waitFor();
  await table.getByRole("link", { name: "web-2" }).click();
  await page.getByText("no room").waitFor();
});

test("a rollout is paused, resumed and cancelled, and retried where it did not succeed", async () => {
  const [first, rest] = [new Marker(mesh()), new Marker(mesh())];
  const job = sh(mesh(), "*", `${first.wait}; [ $MUSTER_MEMBER_ID = web-1 ] || { ${rest.wait}; }`, { batch: 1 });
  const page = await open(`/jobs/${await job.id}`);
  await eventually(() => cellsOn(page)).toEqual(["running", "queued", "queued"]);
  await button(page, "Pause").click();
  await button(page, "Resume").waitFor();
  first.open();
  await eventually(() => cellsOn(page)).toEqual(["succeeded", "queued", "queued"]);
  await button(page, "Resume").click();
  await eventually(() => cellsOn(page)).toEqual(["succeeded", "running", "queued"]);
  await button(page, "Cancel").click();
  await button(page, "Cancel the job").click();
  await eventually(() => cellsOn(page)).toEqual(["succeeded", "cancelled", "skipped"]);

  rest.open();
  await button(page, "Retry the failed").click();
  await button(page, "Retry on 2 members").click();
  await eventually(() => cellsOn(page)).toEqual(["succeeded", "succeeded"]);
  await page.goto(`${mesh().webUrl}/jobs?state=failed&function=cmd.run`);
  await eventually(() =>
    page
      .getByRole("region", { name: "Jobs" })
      .getByRole("link")
      .evaluateAll((links) => links.map(({ href }) => href)),
  ).toEqual([`${mesh().webUrl}/jobs/${await job.id}`]);
});

test("output is followed, searched and downloaded, and only what is on screen is drawn", async () => {
  const gate = new Marker(mesh());
  const job = sh(mesh(), "web-1", `echo begun; ${gate.wait}; seq 1000000; echo the end`);
  const page = await open(`/jobs/${await job.id}/members/web-1`);
  const output = page.getByRole("region", { name: "Lines of output" });
  await output.getByText("begun").waitFor();
  gate.open();
  await output.getByText("the end").waitFor();
  expect(await output.locator("[data-line]").count()).toBeLessThan(60);

  await page.getByLabel("Search the output").fill("654321");
  await page.getByText("1 of 1", { exact: true }).waitFor();
  await output.locator('[data-line="654322"] mark').waitFor();
  const [line, frame] = [await output.locator("[aria-current]").boundingBox(), await output.boundingBox()];
  expect(line.y > frame.y && line.y < frame.y + frame.height).toBe(true);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download" }).click(),
  ]);
  expect(readFileSync(await download.path(), "utf8") === (await job.results())[0].stdout).toBe(true);
});

test("what members and users wrote stays text", async () => {
  const hostile = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
  const facts = join(mesh().root, "facts.json");
  writeFileSync(facts, JSON.stringify({ os: hostile, [hostile]: `\u202e${hostile}` }));
  await mesh().startAgent("odd", "--facts", facts);
  await mesh().client.label("odd", { note: hostile });
  const job = sh(mesh(), "odd", `echo '${hostile}'; printf '\\033]0;x\\007'`, {
    title: hostile,
    labels: { note: hostile },
  });
  await job.results();
  const page = await open("/");
  for (const path of [
    "/fleet",
    "/members/odd",
    "/jobs",
    `/jobs/${await job.id}`,
    `/jobs/${await job.id}/members/odd`,
    "/audit",
  ]) {
    await goToView(page, path);
    await page.locator("main :is(td, dd, pre, [data-line])").getByText("onerror").first().waitFor();
    expect(await page.locator("main img, main script").count(), path).toBe(0);
    expect(await page.locator("main").innerText(), path).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u);
  }
  await mesh().client.remove((await mesh().client.members("odd")).members);
});

test("open pages come back by themselves after the mesh is killed, with what happened meanwhile", async () => {
  const [gate, done] = [new Marker(mesh()), new Marker(mesh())];
  const job = sh(mesh(), "web-*", `echo before; ${gate.wait}; echo during; ${done.add()}`);
  const map = await open(`/jobs/${await job.id}`);
  const [output, fleet] = [await open(`/jobs/${await job.id}/members/web-2`), await open("/fleet")];
  await eventually(() => cellsOn(map)).toEqual(["running", "running", "running"]);
  await output.getByRole("region").getByText("before").waitFor();
  await fleet.getByRole("link", { name: "web-1" }).waitFor();

  await mesh().services.get("all")?.stop("SIGKILL");
  for (const page of [map, output, fleet]) await page.getByText("Reconnecting to the mesh").waitFor();
  gate.open();
  await done.untilLines(3);
  await mesh().startService("all");
  await mesh().untilOnline("web-1");
  await mesh().client.label("web-1", { after: "restart" });

  await eventually(() => cellsOn(map)).toEqual(["succeeded", "succeeded", "succeeded"]);
  await map.getByRole("article", { name: "web-[1-3]" }).getByText("during").waitFor();
  await eventually(() => output.locator("[data-line]").allInnerTexts()).toEqual(["before", "during"]);
  await fleet.getByText("after=restart").waitFor();
  for (const page of [map, output, fleet])
    await page.getByText("Reconnecting to the mesh").waitFor({ state: "detached" });
});
