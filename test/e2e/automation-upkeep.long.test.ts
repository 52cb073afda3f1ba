import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addRunbook, Receiver } from "../support/automation.ts";
import { sharedMesh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["a", "b"], serve: ["--retention", "2s", "--grace", "6s"] });

test("files stay while a runbook or a schedule names them, and then nothing is left", async () => {
  const { runbooks, schedules, executions } = mesh().client;
  const at = (name: string) => join(mesh().root, name);
  const isStored = (hash: string) => storedFiles(mesh()).some((path) => path.includes(hash));
  writeFileSync(at("motd"), "hello");
  writeFileSync(at("script"), "#!/bin/sh\necho scheduled\n");
  const name = await addRunbook(mesh(), { target: "a", steps: [{ push: { from: "motd", to: at("pushed") } }] });
  await schedules.add("later", { cron: "@yearly", job: { target: "a", function: "cmd.script", args: [at("script")] } });
  const unnamed = await mesh().client.upload(Buffer.from("unnamed"));
  expect(isStored(unnamed)).toBe(true);
  await until("a sweep", () => !isStored(unnamed));

  expect(await runbooks.run(name).finished()).toMatchObject({ state: "succeeded" });
  expect(readFileSync(at("pushed"), "utf8")).toBe("hello");
  expect(
    await mesh()
      .client.watch((await schedules.trigger("later")).job)
      .results(),
  ).toMatchObject([{ stdout: "scheduled\n" }]);
  await Promise.all([runbooks.remove(name), schedules.remove("later")]);
  await until("the files to go", () => storedFiles(mesh()).length === 0);
  expect((await executions.list()).executions).toEqual([]);
  const keys = (await mesh().redis.call("KEYS", "muster:{automation}:*")).map((key) => key.split(":")[2]);
  expect(keys.sort()).toEqual(["clock", "execution-count", "format", "runbook-versions", "schedule-revision"]);
});

test("a restart within the grace is no message", async () => {
  const receiver = await Receiver.start();
  await mesh().client.notifications.add("ops", { url: receiver.url, on: ["offline", "recovered"] });
  await mesh().agents.get("a").stop();
  await mesh().untilOnline("a", false);
  await mesh().startAgent("a");
  await mesh().agents.get("b").stop();
  expect(await receiver.untilMessages(1)).toMatchObject([{ data: { names: ["b"] } }]);
});

function storedFiles({ dir }): string[] {
  const entries = readdirSync(join(dir, "file"), { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile() && /^[0-9a-f]{64}$/.test(entry.name) && !entry.parentPath.includes("output"))
    .map(({ name }) => name);
}
