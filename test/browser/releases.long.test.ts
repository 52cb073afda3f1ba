import { version } from "@muster/protocol";
import { expect, test } from "vitest";
import { accessibilityFaults, button, sharedBrowser, signIn } from "../support/console.ts";
import { sharedMesh } from "../support/fixtures.ts";
import { InstalledAgent } from "../support/installed-agent.ts";
import { uses } from "../support/programs.ts";
import { addRelease } from "../support/releases.ts";

await uses("chromium", "curl");

const mesh = sharedMesh({ web: true });
const newPage = sharedBrowser();

test("a machine is added with the console's line, is seen to arrive, and is upgraded from the page of releases", async () => {
  for (const each of [version, "1.0.0"]) await addRelease(mesh(), each);
  const page = await signIn(await newPage(), mesh().client, "/fleet");
  await button(page, "Add a machine").click();
  await button(page, "Make the line").click();
  const line = (await page.getByRole("figure", { name: "The line that joins" }).innerText()).trim();
  const arrivals = page.getByRole("status", { name: "Machines that joined" });
  await arrivals.getByText("Waiting for the machine to join.").waitFor();
  await mesh().startAgent("with-another-token");
  expect(await new InstalledAgent(mesh(), "new").install(line)).toMatchObject({ code: 0 });
  await arrivals.getByText("online").waitFor();
  expect((await arrivals.innerText()).trim().split(/\s+/)).toEqual(["online", "new", version]);
  expect(await accessibilityFaults(page)).toEqual([]);
  await button(page, "Done").click();
  await page.getByRole("row", { name: `new online ${version}` }).waitFor();

  await page.getByRole("link", { name: "Releases" }).click();
  await page.getByRole("row", { name: `${version} the mesh's own 2 agents` }).waitFor();
  await page.getByRole("link", { name: "Upgrade agents" }).click();
  await page.getByLabel("Target").fill("new");
  await page.getByLabel("version").fill("1.0.0");
  await button(page, "Review and run").click();
  await button(page, "Run on 1 member").click();
  await page.getByText(`from ${version} to 1.0.0`).waitFor();

  await page.getByRole("link", { name: "Releases" }).click();
  const row = page.getByRole("row", { name: /^1\.0\.0 1 agent/ });
  await button(row, "Remove").click();
  await button(page.getByRole("dialog"), "Remove").click();
  await row.getByText("none").waitFor();
});
