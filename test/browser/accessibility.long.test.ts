import { rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { addRunbook } from "../support/automation.ts";
import { accessibilityFaults, button, goToView, sharedBrowser, signIn } from "../support/console.ts";
import { sh } from "../support/fixtures.ts";
import { TestProvider } from "../support/identity-provider.ts";
import { scratchDir } from "../support/muster.ts";
import { uses } from "../support/programs.ts";
import { addEmptyRelease } from "../support/releases.ts";
import { TestMesh } from "../support/test-mesh.ts";

await uses("chromium");

const newPage = sharedBrowser();
const root = scratchDir();
const jobs = { small: "", large: "", play: "" };
const executions = { failed: "", asking: "" };
let provider: TestProvider;
let mesh: TestMesh;

beforeAll(async () => {
  provider = await TestProvider.start();
  mesh = await TestMesh.start({
    agents: ["web-1", "web-2", "web-3"],
    web: true,
    serve: ["--oidc-config", provider.writeSettings(root)],
  });
  provider.admit(mesh.webUrl);
  await addEmptyRelease(mesh);
  const { contexts, groups, plays } = mesh.client;
  await Promise.all(
    Array.from({ length: 80 }, (_, i) => contexts.add(`host-${i}`, `ssh://host-${i}.invalid`, { gateway: "nobody" })),
  );
  await groups.set("web", "web-*");
  await mesh.client.label("web-*", { role: "web" });
  const script = "echo same; [ $MUSTER_MEMBER_ID != web-2 ] && echo fine || { echo broken >&2; exit 1; }";
  for (const [name, job] of [
    ["small", sh(mesh, "web-*", script)],
    ["large", sh(mesh, "*", "true")],
  ] as const) {
    await job.results();
    jobs[name] = await job.id;
  }
  jobs.play = await plays.begin(["web-1"], { title: "A release" });
  const tasks = [{ member: "web-1", name: "Install", action: "apt", outcome: "changed" } as const];
  await plays.report(jobs.play, { offset: 0, tasks, end: "finished" });

  // It stays open, so that the list of tunnels has a row.
  mesh.spawn("shell", "web-2", "--", "sleep", "600");

  const { runbooks, schedules, notifications } = mesh.client;
  const parameters = { key: { type: "secret" }, force: { type: "boolean" } };
  const steps = [{ id: "try", sh: script }];
  await addRunbook(mesh, { name: "deploy", target: "web-*", steps });
  await addRunbook(mesh, { name: "rotate", target: "web-*", steps, parameters, approvals: 1 });
  executions.asking = await runbooks.run("rotate").id;
  executions.failed = (await runbooks.run("deploy").finished()).id;
  await schedules.add("yearly", { cron: "@yearly", job: { target: "web-1", function: "test.ping" } });
  await schedules.trigger("yearly");
  await notifications.add("chat", { url: mesh.webUrl, on: ["missed"] });
});

afterAll(async () => {
  await mesh?.stop();
  provider.stop();
  rmSync(root, { recursive: true });
});

test.each([
  ["light, on a desk", { colorScheme: "light" }],
  ["dark, on a phone", { colorScheme: "dark", viewport: { width: 360, height: 740 } }],
] as const)("axe finds nothing serious, and nothing is too wide, in %s", async (_name, options) => {
  const page = await newPage(options);
  async function check(where: string): Promise<void> {
    expect(await accessibilityFaults(page), where).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), where).toBeLessThanOrEqual(0);
  }
  await page.goto(mesh.webUrl);
  await page.getByLabel("API token").waitFor();
  await check("signing in");
  await signIn(page, mesh.client);
  const views = {
    "/fleet": "host-0",
    "/members/web-1": "cpuarch",
    "/tunnels": "sleep 600",
    "/groups": "web-*",
    "/run?target=web-*&function=file.write": "in_place",
    "/jobs": "A release",
    [`/jobs/${jobs.small}`]: "+broken",
    [`/jobs/${jobs.small}/members/web-2?find=same`]: "1 of 1",
    [`/jobs/${jobs.large}`]: "the commonest",
    [`/jobs/${jobs.play}`]: "Install",
    "/jobs/0123": "There is no job 0123",
    "/runbooks": "rotate",
    "/runbooks/rotate": "awaiting approval",
    "/executions": "deploy",
    [`/executions/${executions.failed}`]: "succeeded",
    "/approvals": "0 of 1",
    [`/executions/${executions.asking}`]: "The plan",
    "/schedules": "@yearly",
    "/schedules/yearly": "triggered by",
    "/notifications": "chat",
    "/audit": "SetGroup",
    "/sessions": "this browser",
    "/releases": "the mesh's own",
    "/health": "CA expires",
    "/tokens": "membership",
  };
  for (const [path, text] of Object.entries(views)) {
    await goToView(page, path);
    await page.locator("main").getByText(text).first().waitFor();
    await check(path);
  }
  await button(page, "Revoke").first().click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await button(page.getByRole("dialog"), "Revoke").hover();
  await check("a dialog with an error");

  await goToView(page, "/members/web-1");
  await button(page, "Open a shell").click();
  await page.getByText("this shell is recorded").waitFor();
  await check("a terminal");
  await page.keyboard.type("exit\n");
  await page.getByRole("link", { name: "Replay it" }).click();
  await page.locator(".replay .xterm").waitFor();
  await check("a replay");
});

test("the keyboard alone runs a job on many members, and opens one from the map", async () => {
  const page = await signIn(await newPage(), mesh.client);
  async function tabTo(selector: string): Promise<void> {
    await page.locator(selector).waitFor();
    for (
      let presses = 0;
      !(await page.evaluate((wanted) => document.activeElement?.matches(wanted), selector));
      presses++
    ) {
      expect(presses, selector).toBeLessThan(40);
      await page.keyboard.press("Tab");
    }
  }
  await tabTo('main a[href^="/run"]');
  await page.keyboard.press("Enter");
  await tabTo('textarea[aria-label="Command"]');
  await page.keyboard.type("echo by keys");
  await page.getByRole("figure").waitFor();
  await page.keyboard.press("Control+Enter");
  await tabTo('[role="dialog"] input');
  expect(await button(page, "Run on 83 members").isDisabled()).toBe(true);
  await page.keyboard.type("83\n");
  await tabTo("canvas");
  for (const key of ["End", "ArrowLeft"]) await page.keyboard.press(key);
  await page.getByText("web-2: succeeded").waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("region").getByText("by keys").waitFor();
});

test("the map paints each run in the colour of its status", async () => {
  const page = await signIn(await newPage(), mesh.client, `/jobs/${jobs.large}`);
  await button(page, "80 unreachable").waitFor();
  await page.waitForFunction(() => (document.querySelector("canvas")?.width ?? 0) > 300);
  const pixels = await page.locator("canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const count = (red, green) => data.filter((_, i) => i % 4 === 0 && data[i] === red && data[i + 1] === green).length;
    return { green: count(0x1f, 0x92), amber: count(0xa1, 0x76) };
  });
  expect(Math.abs(pixels.amber / pixels.green - 80 / 3)).toBeLessThan(3);
});

test("single sign-on leads back to the view that was asked for, or says why not", async () => {
  const page = await newPage();
  provider.person = { sub: "1", email: "guest@example.com", groups: [] };
  await page.goto(`${mesh.webUrl}/jobs`);
  await page.getByRole("link", { name: "Continue with single sign-on" }).click();
  await page.getByText('guest@example.com may not sign in: no group in the claim "groups"').waitFor();

  provider.person = { ...provider.person, groups: ["staff"] };
  await page.goto(`${mesh.webUrl}/jobs/${jobs.play}`);
  await page.getByRole("link", { name: "Continue with single sign-on" }).click();
  await page.getByRole("heading", { name: "A release" }).waitFor();
  await page.getByText("guest@example.com").waitFor();
  await button(page, "Sign out").click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  expect((await mesh.client.sessions.list()).filter(({ name }) => name === "guest@example.com")).toEqual([]);
});
