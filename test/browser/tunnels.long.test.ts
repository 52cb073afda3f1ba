import { connect, type Mesh } from "@muster/client";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { asAdmin } from "../support/callers.ts";
import { button, eventually, goToView, sharedBrowser, signIn } from "../support/console.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { bearer, postJson } from "../support/http.ts";
import { uses } from "../support/programs.ts";

await uses("chromium");

const mesh = sharedMesh({ agents: ["web-1", "web-2"], web: true });
const newPage = sharedBrowser();
const open = async (path: string, client = mesh().client) => signIn(await newPage(), client, path);

const linesOn = async (page: Page) =>
  (await page.locator(".xterm-rows > div").allTextContents()).map((line) => line.replaceAll("\u00a0", " ").trim());
const shows = (page: Page, line: string | RegExp) =>
  eventually(() => linesOn(page)).toContainEqual(typeof line === "string" ? line : expect.stringMatching(line));
const says = (page: Page, status: string) => page.getByRole("status").getByText(status, { exact: true }).waitFor();

const openTunnels = async () =>
  (await postJson(mesh().webUrl, "ListTunnels", {}, bearer(asAdmin(mesh()).token))).tunnels;

async function enter(page: Page, command: string): Promise<void> {
  await page.keyboard.insertText(command);
  await page.keyboard.press("Enter");
}

/** With no prompt, a command's output has its lines to itself, even if the command was typed ahead. */
async function openShell(page: Page): Promise<Page> {
  await button(page, "Open a shell").click();
  await says(page, "open");
  await enter(page, "PS1=; unset HISTFILE; echo; echo ready");
  await shows(page, "ready");
  return page;
}

async function clientOf(options: Parameters<Mesh["tokens"]["createApi"]>[0]) {
  const client = await connect({ dir: mesh().dir, token: await mesh().client.tokens.createApi(options) });
  onTestFinished(() => client.close());
  return client;
}

test("a shell takes keys, follows the window's size, survives a flood, and shows its exit code", async () => {
  const page = await open("/members/web-1");
  await button(page, "Open a shell").waitFor();
  expect(await openTunnels()).toEqual([]);
  const fetched = () => page.evaluate(() => performance.getEntries().filter(({ name }) => name.endsWith(".js")).length);
  expect(await fetched()).toBe(1);
  await openShell(page);
  expect(await fetched()).toBe(2);
  await page.getByText("The output of this shell is recorded.").waitFor();
  await page.keyboard.type("echo $((6 * 7)) é\n");
  await shows(page, "42 é");

  async function sizeAs(name: string): Promise<number[]> {
    await enter(page, `echo ${name} $(stty size)`);
    await shows(page, new RegExp(`^${name} \\d+ \\d+$`));
    return ((await linesOn(page)).find((line) => line.startsWith(name)) as string).split(" ").slice(1).map(Number);
  }
  const [rows, columns] = await sizeAs("before");
  expect(await linesOn(page)).toHaveLength(rows);
  await page.setViewportSize({ width: 900, height: 560 });
  await eventually(async () => (await linesOn(page)).length).toBeLessThan(rows);
  const [newRows, newColumns] = await sizeAs("after");
  expect(await linesOn(page)).toHaveLength(newRows);
  expect(newColumns).toBeLessThan(columns);

  await enter(page, "seq 200000");
  await shows(page, "200000");
  const numbers = (await linesOn(page)).filter(Boolean).map(Number);
  expect(numbers).toEqual(numbers.map((_, i) => 200_001 - numbers.length + i));

  await page.keyboard.press("Shift+Escape");
  expect(await page.evaluate(() => document.activeElement?.textContent)).toBe("Close the shell");
  await page.keyboard.press("Tab");
  await enter(page, "exit 7");
  await says(page, "exit 7");
  expect(await linesOn(page)).toContain("200000");
});

test("colours are drawn under the page's policy, and no escape reaches beyond the terminal", async () => {
  const page = await openShell(await open("/members/web-1"));
  const surprises: string[] = [];
  page.on("dialog", (dialog) => void surprises.push(dialog.message())).on("popup", () => void surprises.push("popup"));
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate(() => navigator.clipboard.writeText("mine"));
  const escapes = [
    String.raw`\033[31mred\033[0m \033[38;2;1;200;3;48;2;4;5;60mexact\033[0m\n`,
    String.raw`\033]0;a title\007\033]52;c;dGhlaXJz\007\033[2000000000L\033[2000000000S`,
    String.raw`\033]8;;https://elsewhere.example\007link\033]8;;\007\n<b>text</b>\n`,
  ];
  await enter(page, `clear; printf '${escapes.join("")}'`);
  await shows(page, "<b>text</b>");
  const styleOf = (selector: string) =>
    page.locator(`.xterm-rows ${selector}`).evaluate((span) => {
      const { color, backgroundColor } = getComputedStyle(span);
      return { color, backgroundColor };
    });
  expect(await styleOf(':text-is("red")')).toMatchObject({ color: "rgb(244, 112, 103)" });
  expect(await styleOf(':text-is("exact")')).toEqual({ color: "rgb(1, 200, 3)", backgroundColor: "rgb(4, 5, 60)" });
  expect(await styleOf(".xterm-cursor")).toMatchObject({ backgroundColor: "rgb(165, 180, 252)" });

  await page.locator('.xterm-rows :text-is("link")').click({ force: true });
  expect(await page.locator(".xterm-cursor-pointer").count()).toBe(0);
  expect(await page.title()).toBe("web-1 · muster");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("mine");
  expect(surprises).toEqual([]);
  await button(page, "Close the shell").click();
  await says(page, "closed");
  await eventually(openTunnels).toEqual([]);
});

test("a shell is listed and closed from the list, and also ends with its view or its tab", async () => {
  const shell = await openShell(await open("/members/web-2", await clientOf({ name: "on-call", role: "operator" })));
  const list = await open("/tunnels?member=web-1");
  await list.getByText("No tunnel is open").waitFor();
  await list.getByLabel("Member").fill("web-2");
  const row = list.getByRole("region", { name: "Open tunnels" }).getByRole("row", { name: /web-2/ });
  expect(await row.innerText()).toMatch(/shell\s+login shell\s+token on-call\s+default\s+open/);
  await button(row, "Close").click();
  await button(list, "Close the tunnel").click();
  await list.getByText("No tunnel is open").waitFor();
  expect(await shell.getByRole("alert").innerText()).toMatch(/^The shell has ended\..*admin/);

  // A shell that merely lost its link would be listed as detached, and then end as link_lost.
  for (const leave of [() => goToView(shell, "/fleet"), () => shell.close()]) {
    await goToView(shell, "/members/web-2");
    await openShell(shell);
    const [{ id: tunnelId }] = await openTunnels();
    await leave();
    await eventually(
      async () => (await postJson(mesh().webUrl, "GetTunnel", { tunnelId }, bearer(asAdmin(mesh()).token))).tunnel.end,
    ).toMatchObject({ reason: "TUNNEL_END_REASON_CALLER_LEFT" });
  }
});

test("a recording is replayed at the shell's sizes, with a long pause shortened", async () => {
  const page = await openShell(await open("/members/web-1"));
  await enter(page, "echo before the pause; sleep 4; echo after the pause");
  await shows(page, "after the pause");
  const rows = (await linesOn(page)).length;
  await page.setViewportSize({ width: 900, height: 560 });
  await eventually(async () => (await linesOn(page)).length).toBeLessThan(rows);
  const lastRows = (await linesOn(page)).length;
  await enter(page, "exit");
  await says(page, "exit 0");

  // The page's clock moves only when the test moves it, so this counts the replay's time and not the machine's.
  await page.clock.install();
  await goToView(page, "/tunnels");
  await page.getByRole("link", { name: "Replay", exact: true }).first().click();
  await page.locator(".replay .xterm").waitFor();
  await page.clock.pauseAt(Date.now() + 600_000);
  await button(page, "Restart").dispatchEvent("click");
  await eventually(() => linesOn(page)).not.toContain("ready");
  const stepMs = 250;
  const step = () => page.clock.runFor(stepMs).then(() => linesOn(page));
  await eventually(step).toContain("before the pause");
  expect(await linesOn(page)).toHaveLength(rows);
  await button(page, "Pause").dispatchEvent("click");
  await page.clock.fastForward(5000);
  expect([await step(), await step()].flat()).not.toContain("after the pause");
  await button(page, "Play").dispatchEvent("click");
  let playedMs = 0;
  for (; !(await step()).includes("after the pause"); playedMs += stepMs) expect(playedMs).toBeLessThan(3000);
  expect(playedMs).toBeGreaterThan(1000);

  await button(page, "Restart").dispatchEvent("click");
  await eventually(() => linesOn(page)).not.toContain("after the pause");
  await button(page, "Skip to the end").dispatchEvent("click");
  await page.clock.resume();
  await says(page, "The end");
  await eventually(() => linesOn(page)).toHaveLength(lastRows);
  await shows(page, "after the pause");
});

test("a replay tells of a gap, and repeats nothing after its stream breaks", async () => {
  const page = await open("/tunnels");
  const events = [{ version: 2, width: 40, height: 5 }, [0, "o", "one\r\n"], [0, "m", "lost"], [0, "o", "two\r\n"]];
  const pieces = events.map((event) => ({ text: `${JSON.stringify(event)}\n` }));
  const answers = [[...pieces.slice(0, 2), { error: { code: "unavailable", message: "away" } }], pieces];
  await page.route("**/ReadRecording", (route) =>
    route.fulfill({
      body: answers
        .shift()
        ?.map((line) => `${JSON.stringify(line)}\n`)
        .join(""),
    }),
  );
  const texts = { id: "0", function: "tunnel.shell", member: "web-1", who: "", address: "", user: "", destination: "" };
  const tunnel = { ...texts, state: "TUNNEL_STATE_CLOSED", recorded: true, recordingIncomplete: true };
  await page.route("**/GetTunnel", (route) => route.fulfill({ json: { tunnel } }));
  await goToView(page, "/tunnels/0");
  await says(page, "The end");
  await eventually(() => linesOn(page)).toEqual(["one", "two", "", "", ""]);
  expect(await page.locator(".notice").allInnerTexts()).toEqual([
    "Some of the output is missing from this recording.",
    expect.stringMatching(/^There was a gap at 0:00\. lost/),
  ]);
});

test("a viewer is offered nothing, and a refusal says why", async () => {
  const viewer = await open("/members/web-1", await clientOf({ name: "looks", role: "viewer" }));
  await viewer.getByRole("heading", { name: "Facts" }).waitFor();
  expect(await button(viewer, "Open a shell").count()).toBe(0);
  expect(await viewer.getByRole("link", { name: "Tunnels" }).count()).toBe(0);
  await goToView(viewer, "/tunnels");
  await viewer.getByText("Your role does not allow this page").waitFor();

  const scope = { functions: ["tunnel.shell"] };
  const scoped = await open("/members/web-1", await clientOf({ name: "narrow", role: "operator", scope }));
  await scoped.getByLabel("User").fill("postgres");
  await button(scoped, "Open a shell").click();
  expect(await scoped.getByRole("alert").innerText()).toMatch(/postgres/);
  await scoped.getByLabel("User").fill("");
  await openShell(scoped);
  await enter(scoped, "exit");
  await says(scoped, "exit 0");
});

test("a shell goes on after its publisher is killed, with what was written and typed meanwhile", async () => {
  const page = await openShell(await open("/members/web-1"));
  const [gate, done] = [new Marker(mesh()), new Marker(mesh())];
  await enter(page, `kept=still; echo waiting; ${gate.wait}; echo meanwhile; ${done.add()}`);
  await shows(page, "waiting");
  await mesh().services.get("all")?.stop("SIGKILL");
  await says(page, "reconnecting");
  gate.open();
  await done.untilLines(1);
  await enter(page, "echo $kept here");
  await mesh().startService("all");
  await says(page, "open");
  await shows(page, "still here");
  const once = ["waiting", "meanwhile", "still here"];
  expect((await linesOn(page)).filter((line) => once.includes(line))).toEqual(once);
});
