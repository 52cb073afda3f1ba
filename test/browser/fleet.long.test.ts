import { connect } from "@muster/client";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { button, eventually, sharedBrowser, signIn } from "../support/console.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { musterPath } from "../support/muster.ts";
import { Process } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { addEmptyRelease } from "../support/releases.ts";

await uses("chromium");

const mesh = sharedMesh({ agents: ["web-1", "web-2", "db-1"], web: true, serve: ["--grace", "1s"] });
const newPage = sharedBrowser();
const open = async (path?: string) => signIn(await newPage(), mesh().client, path);
const idsOn = (page) => page.getByRole("region", { name: "Members" }).getByRole("link").allTextContents();

test("the fleet is searched by target as one types, and the URL keeps the view", async () => {
  await mesh().client.label("web-*", { role: "web" });
  const page = await open();
  await page.getByText("3 members, 3 online").waitFor();
  await page.getByLabel("Target").fill("I@role:web and (");
  await page.getByRole("alert").waitFor();
  expect(await idsOn(page)).toEqual(["db-1", "web-1", "web-2"]);
  await page.getByLabel("Target").fill("I@rol:web");
  await page.getByText("No member has the label rol. Did you mean role?").waitFor();
  await page.getByLabel("Target").fill("I@role:web");
  await page.getByText("2 members, 2 online").waitFor();

  await page.getByPlaceholder("Add a column").fill("kernel");
  await page.keyboard.press("Enter");
  await page.getByLabel("Fact to count by").first().fill("kernel");
  await page.waitForURL(/by=kernel/);
  await page.reload();
  await page.getByRole("columnheader", { name: "kernel", exact: true }).waitFor();
  await button(page, "Linux 2").click();
  await eventually(() => page.getByLabel("Target").inputValue()).toBe("I@role:web and G@kernel:Linux");
  expect(await idsOn(page)).toEqual(["web-1", "web-2"]);
});

test("labels and groups are edited, and a member's page has its facts and history", async () => {
  await only(sh(mesh(), "db-1", "exit 4", { title: "Look at the disk" }));
  const page = await open("/fleet?target=db-*");
  await button(page, "Save as a group").click();
  await page.getByRole("dialog").getByLabel("Name").fill("data");
  await button(page, "Save").click();
  await eventually(() => mesh().client.groups.list()).toEqual([{ name: "data", target: "db-*" }]);

  await page.getByRole("link", { name: "db-1" }).click();
  await page.getByRole("region", { name: "Facts" }).getByText("Linux", { exact: true }).waitFor();
  await page.getByRole("row", { name: /Look at the disk.*failed.*exit 4/ }).waitFor();
  await button(page, "Edit the labels").click();
  await button(page, "Add a label").click();
  await page.getByLabel("Name of label 1").fill("bad key");
  await button(page, "Save").click();
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await page.getByLabel("Name of label 1").fill("tier");
  await page.getByLabel("Value of label 1").fill("gold");
  await button(page, "Save").click();
  await page.getByText("tier=gold").waitFor();

  await page.getByRole("link", { name: "Groups" }).click();
  await button(page, "Remove").click();
  await button(page.getByRole("dialog"), "Remove").click();
  await page.getByText("No groups yet").waitFor();
});

test("the line from the console joins a machine, which appears, goes away and is removed with no reload", async () => {
  const page = await open();
  await button(page, "Add a machine").click();
  await page.getByLabel("The machine has muster already").check();
  await button(page, "Make the line").click();
  const [, , ...args] = (await page.getByRole("figure", { name: "The line that joins" }).innerText()).trim().split(" ");
  await button(page, "Done").click();
  const agent = mesh().track(
    new Process(process.execPath, [musterPath, "agent", ...args.with(1, mesh().agentDir("new")), "--id", "new"]),
  );
  await page.getByRole("row", { name: /^new online/ }).waitFor();
  await agent.stop();
  await page.getByRole("row", { name: /^new away/ }).waitFor();

  await page.getByRole("link", { name: "new", exact: true }).click();
  await button(page, "Remove").click();
  await button(page.getByRole("dialog"), "Remove").click();
  await page.getByText("3 members, 3 online").waitFor();
});

test("tokens are made and revoked, and a revoked token's console signs out", async () => {
  const page = await open("/tokens");
  await button(page, "New API token").click();
  await page.getByRole("dialog").getByLabel("Name").fill("looks");
  await button(page, "Make the token").click();
  const token = (await page.getByRole("figure", { name: "The token" }).innerText()).trim();
  await button(page, "Done").click();

  const viewer = await newPage();
  await viewer.goto(`${mesh().webUrl}/fleet?target=db-1`);
  await viewer.getByLabel("API token").fill("wrong");
  await viewer.keyboard.press("Enter");
  await viewer.getByText("The token is unknown").waitFor();
  await viewer.getByLabel("API token").fill(token);
  await viewer.keyboard.press("Enter");
  await viewer.getByText("1 member, 1 online").waitFor();
  const readable = await viewer.evaluate(() =>
    JSON.stringify([document.cookie, localStorage, sessionStorage, location.href]),
  );
  expect(readable).not.toMatch(/muster-(api|session|link)/);

  await button(page.getByRole("row", { name: /^looks/ }), "Revoke").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await viewer.getByRole("heading", { name: "Sign in" }).waitFor();
  await page.goto(`${mesh().webUrl}/audit?action=RevokeToken`);
  await page.getByRole("row", { name: /token admin RevokeToken.*looks/ }).waitFor();
});

beforeAll(() => addEmptyRelease(mesh()));

const automation = ["Runbooks", "Executions", "Approvals", "Schedules", "Notifications"];

test.each([
  ["viewer", undefined, ["Fleet", "Jobs", "Groups", ...automation, "Sessions", "Releases", "Health"], []],
  [
    "operator",
    undefined,
    ["Fleet", "Run", "Jobs", "Tunnels", "Groups", ...automation, "Sessions", "Releases", "Health"],
    ["Run", "Open a shell"],
  ],
  [
    "admin",
    { target: "db-*" },
    ["Fleet", "Run", "Jobs", "Tunnels", "Schedules", "Sessions", "Releases", "Health"],
    ["Remove", "Run", "Open a shell"],
  ],
])(
  "a token with the %s role and the scope %j is offered only what it may do",
  async (role, scope, sections, actions) => {
    const client = await connect({
      dir: mesh().dir,
      token: await mesh().client.tokens.createApi({ name: `a-${role}`, role, scope }),
    });
    onTestFinished(() => client.close());
    const page = await signIn(await newPage(), client, "/members/db-1");
    await page.getByRole("region", { name: "Facts" }).waitFor();
    expect(await page.getByRole("navigation").getByRole("link").allInnerTexts()).toEqual(sections);
    expect(await page.locator("main :is(button, .mantine-Button-root)").allInnerTexts()).toEqual(actions);
    for (const section of sections) {
      await page.getByRole("navigation").getByRole("link", { name: section, exact: true }).click();
      await page.getByRole("heading", { name: section, level: 1 }).waitFor();
      await page.getByLabel("Loading").first().waitFor({ state: "detached" });
    }
    await page.goto(`${mesh().webUrl}/tokens`);
    await page.getByText("Your role does not allow this page").waitFor();
    for await (const entry of mesh().client.audit({ who: `a-${role}` })) expect(entry.refusal).toBeUndefined();
  },
);

test("a link works once, and says so if it puts someone else in the place of who was signed in", async () => {
  const [page, other] = [await open(), await newPage()];
  const client = await connect({
    dir: mesh().dir,
    token: await mesh().client.tokens.createApi({ name: "sender", role: "operator" }),
  });
  onTestFinished(() => client.close());
  const link = await client.sessions.createLink();
  await page.goto(link);
  await page.getByRole("dialog", { name: "You are now signed in as sender" }).waitFor();
  expect(page.url()).not.toContain("link");
  await other.goto(link);
  await other.getByText("The link has been used, or has expired").waitFor();
});

test("a long fleet is fetched and drawn only where it is scrolled to", async () => {
  const ids = Array.from({ length: 400 }, (_, i) => `host-${String(i).padStart(3, "0")}`);
  await Promise.all(ids.map((id) => mesh().client.contexts.add(id, `ssh://${id}.invalid`, { gateway: "nobody" })));
  const page = await open("/fleet?target=host-*");
  const sizes: number[] = [];
  page.on(
    "request",
    (request) => request.url().endsWith("/ListMembers") && sizes.push(request.postDataJSON().pageSize),
  );
  await page.getByText("400 members, 0 online").waitFor();
  await page.getByRole("region", { name: "Members" }).press("End");
  await page.getByRole("link", { name: "host-399" }).waitFor();
  expect((await idsOn(page)).length).toBeLessThan(40);
  expect(Math.max(...sizes)).toBe(160);
});
