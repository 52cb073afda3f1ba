// The release that a mesh packs from its own files. It needs a Node that can be carried, and one that cannot.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { version } from "@muster/protocol";
import { expect, test } from "vitest";
import { needsOf } from "../../packages/release/src/elf.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { InstalledAgent } from "../support/installed-agent.ts";
import { musterPath } from "../support/muster.ts";
import { Process, runToEnd, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { addEmptyRelease } from "../support/releases.ts";
import { contentPath } from "../support/stored-files.ts";

await uses("curl", "oldest-node");

const mesh = sharedMesh({ web: true, split: true });

/** Runs the file service from another Node. */
async function restartFileService(node: string): Promise<void> {
  await mesh().services.get("file")?.stop();
  const args = [musterPath, "serve", "file", "--dir", mesh().dir, "--redis", mesh().redis.url, ...mesh().peerArgs];
  const service = mesh().track(new Process(node, args));
  mesh().services.set("file", service);
  await service.prints(/"listening"/);
  await until("the publisher to find it", () => mesh().client.modules.list());
}

test("the reading of a program's headers agrees with the system's loader", () => {
  const loaded = execFileSync("ldd", [process.execPath], { encoding: "utf8" });
  const { arch, libraries } = needsOf(process.execPath);
  expect([arch, libraries.includes("libc.so.6"), libraries.filter((name) => !loaded.includes(name))]).toEqual([
    process.arch,
    true,
    [],
  ]);
  expect(needsOf("package.json")).toBeUndefined();
});

test("a mesh whose Node needs its own libraries says how to add a release, and makes no token", async () => {
  const node = await program("oldest-node");
  await restartFileService(node);
  const advice = /cannot pack its own release, since .* needs lib.*`muster release add`/;
  const before = await mesh().client.tokens.list();
  expect(await mesh().muster("token", "create", "join", "--install")).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(advice),
  });
  expect(await mesh().muster("release", "list", "--json")).toMatchObject({
    code: 0,
    stdout: "",
    stderr: expect.stringMatching(advice),
  });
  expect(await mesh().client.tokens.list()).toEqual(before);
  expect(await runToEnd(node, ["scripts/pack-agent.js", "--built"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("use one of the Node project's own builds"),
  });
});

test("a mesh packs its own release once, and again if it is lost; an agent runs on the Node in it", async () => {
  await restartFileService(process.execPath);
  const [{ releases }, again] = await Promise.all([mesh().client.releases.list(), mesh().client.releases.list()]);
  expect(releases).toMatchObject([{ version, arch: process.arch, own: true }]);
  expect([
    again.releases,
    mesh()
      .services.get("file")
      ?.stderr.match(/packed its own/g)?.length,
  ]).toEqual([releases, 1]);
  await expect(mesh().client.releases.remove(version)).rejects.toThrow("is the mesh's own release");

  rmSync(contentPath(mesh(), releases[0].sha256));
  const agent = await InstalledAgent.start(mesh(), "carried");
  expect((await only(sh(mesh(), "carried", "readlink /proc/$PPID/exe"))).stdout).toBe(
    `${agent.path(`versions/${version}/lib/node`)}\n`,
  );
  // A terminal needs the native addon.
  expect((await mesh().muster("shell", "carried", "--tty", "--", "tty")).stdout).toMatch(/^\/dev\/pts/);
}, 240_000);

test("an archive that is added takes the place of the mesh's own, which does not come back", async () => {
  const { sha256 } = await addEmptyRelease(mesh());
  expect((await mesh().client.releases.list()).releases).toMatchObject([{ sha256, own: false }]);
});
