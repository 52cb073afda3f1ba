import { existsSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@muster/client";
import { limits, version } from "@muster/protocol";
import { sha256Of } from "@muster/transfer";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { only, sharedMesh } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { until } from "../support/process.ts";
import { addEmptyRelease, described, emptyArchive } from "../support/releases.ts";
import { contentPath } from "../support/stored-files.ts";

const mesh = sharedMesh({ agents: ["a"], web: true, serve: ["--retention", "2s"] });
beforeAll(() => addEmptyRelease(mesh()));

const add = (changes: object) => addEmptyRelease(mesh(), changes);
const archiveOf = (make: (home: string) => void, ...flags: string[]) => emptyArchive(mesh(), make, ...flags);

const download = (sha256: string) => fetch(`${mesh().webUrl}/download/${sha256}`);

test("releases are added, listed newest first, served to anyone, kept from the sweep and removed", async () => {
  const archive = archiveOf(described({ version: "0.10.0" }));
  const sha256 = sha256Of(readFileSync(archive));
  for (const _ of [1, 2])
    expect(await mesh().muster("release", "add", archive)).toMatchObject({
      code: 0,
      stdout: `added 0.10.0 for ${process.arch}\n`,
    });
  for (const each of ["0.10.0-rc.1", "0.9.0"]) await add({ version: each, arch: "arm64" });
  const listed = jsonLines((await mesh().muster("release", "list", "--json")).stdout);
  expect(listed.map((each) => each.version)).toEqual(["0.10.0", "0.10.0-rc.1", "0.9.0", version]);
  expect(listed[0]).toMatchObject({ sha256, glibc: "2.28", own: false });

  const other = await mesh().client.upload(Buffer.from("no release"));
  expect((await download(other)).status).toBe(404);
  const isStored = (hash: string) => existsSync(contentPath(mesh(), hash));
  await until("the sweep", () => !isStored(other));
  expect(sha256Of(Buffer.from(await (await download(sha256)).arrayBuffer()))).toBe(sha256);

  expect(await mesh().muster("release", "remove", "0.10.0")).toMatchObject({ code: 0 });
  expect((await download(sha256)).status).toBe(404);
  expect(await mesh().muster("release", "remove", "0.10.0")).toMatchObject({
    code: 2,
    stderr: "muster: the mesh has no release 0.10.0\n",
  });
  await until("the archive to be swept", () => !isStored(sha256));
  const actions = [];
  for await (const { action, details } of mesh().client.audit()) if (details.version === "0.10.0") actions.push(action);
  expect(actions).toEqual(["RemoveRelease", "AddRelease", "AddRelease"]);
});

test("a version never changes under its name", async () => {
  await add({ version: "3.0.0" });
  await expect(add({ version: "3.0.0", glibc: "2.31" })).rejects.toMatchObject({ code: "ALREADY_EXISTS" });
});

function resized(path: string, bytes: number): string {
  truncateSync(path, bytes);
  return path;
}

test.each<[string, () => string]>([
  ["no such file", () => join(mesh().root, "absent")],
  ["not a whole tar.gz", () => "package.json"],
  ["not a whole tar.gz", () => resized(archiveOf(described({})), 150)],
  ["over the limit of 256 MiB", () => resized(archiveOf(described({})), limits.releaseBytes + 1)],
  ["it has no release.json", () => archiveOf(() => {})],
  ["no valid version", () => archiveOf(described({ version: "../../etc" }))],
  ["no valid arch", () => archiveOf(described({ arch: "x64; reboot" }))],
  ["no valid glibc", () => archiveOf(described({ glibc: "$(id)" }))],
  ["use a newer release", () => archiveOf(described({ format: 2 }))],
  ["neither a file nor a folder", () => archiveOf((home) => symlinkSync("/etc", join(home, "link")))],
  ["outside the folder muster", () => archiveOf(described({}), "-P", "--transform=s,muster/bin,muster/../bin,")],
])("refuses what is no release: %s", async (message, make) => {
  await expect(mesh().client.releases.add(make())).rejects.toThrow(message);
});

test("a job takes only the mesh's own releases", async () => {
  const { client } = mesh();
  await expect(client.upgrade("a", { version: "7.7.7" }).id).rejects.toMatchObject({ code: "NOT_FOUND" });
  const forged = { version: "7.7.7", arch: process.arch, sha256: await client.upload(Buffer.from("forged")) };
  const spec = { target: "a", invocation: { function: "agent.upgrade", releases: [forged] } };
  const publisher = dial(mesh(), asAdmin(mesh())).stub("PublisherService");
  await expect(publisher.Publish({ spec })).rejects.toThrow("only the mesh sets");
  await expect(client.upgrade("a", { trialMs: 1 }).id).rejects.toThrow("the trial must be from 10s to 1h");
});

test("scopes and allow-lists govern an upgrade by its function's name", async () => {
  await mesh().startAgent("guarded", "--allow", "test.*");
  expect((await only(mesh().client.upgrade("guarded"))).reason).toBe("not_allowed");
  async function upgradeWith(name: string, functions: string[]) {
    const token = await mesh().client.tokens.createApi({ name, role: "operator", scope: { functions } });
    const scoped = await connect({ dir: mesh().dir, token });
    onTestFinished(() => scoped.close());
    return only(scoped.upgrade("a"));
  }
  await expect(upgradeWith("commands", ["cmd.*"])).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  expect((await upgradeWith("upgrades", ["agent.upgrade"])).value).toMatchObject({ changed: false, version });
});

test("an agent that was not installed by the line says how to upgrade it", async () => {
  await add({ version: "5.0.0" });
  expect(await only(mesh().client.upgrade("a", { version: "5.0.0" }))).toMatchObject({
    status: "failed",
    reason: "upgrade_refused",
    error: expect.stringMatching(/^this agent was set up by hand, .*muster release line/),
  });
});

test("a module that had one of the functions' names keeps it", async () => {
  const path = join(mesh().root, "agent.js");
  writeFileSync(path, 'export const install = () => "the module";');
  await mesh().muster("module", "add", path);
  expect((await only(mesh().client.run("a", "agent.install"))).value).toBe("the module");
  await expect(mesh().client.install("a").id).rejects.toThrow("a module has the name agent.install");
});
