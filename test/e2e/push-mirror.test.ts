import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { PushOptions } from "@muster/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { only, sharedMesh } from "../support/fixtures.ts";
import { uses } from "../support/programs.ts";
import { sshMember } from "../support/ssh-member.ts";
import { describeTree, scratchFiles } from "../support/trees.ts";
import { TestUser } from "../support/users.ts";

await uses("python3", "ssh", "sshd");

const mesh = sharedMesh({ agents: ["a"] });
sshMember(mesh, "box");
const { scratch, file } = scratchFiles(mesh);

/** A new folder, filled by a script. */
function folderOf(script: string): string {
  const folder = scratch();
  execFileSync("sh", ["-ec", script], { cwd: folder });
  return folder;
}

const push = (member: string, source: string, copy: string, options: PushOptions) =>
  only(mesh().client.push(member, source, copy, options));

describe.each(["a", "box"])("on %s", (member) => {
  test("--check says all that --delete then does, which spares what is excluded and what links lead to", async () => {
    const outside = folderOf("echo precious > kept");
    const source = folderOf("mkdir sub; echo new > conf; echo x > sub/x; echo y > was-folder; echo local > a.log");
    const copy =
      folderOf(`echo old > conf; ln -s ${outside} sub; ln -s ${outside} link; mkdir -p was-folder/in old/deep logs
      touch old/deep/f logs/b.log logs/stale "$(printf 'latin\\351')"; chmod 555 old/deep`);
    const [options, before] = [{ delete: true, exclude: ["*.log"], diff: true }, describeTree(copy)];

    const checked = await push(member, source, copy, { ...options, check: true });
    expect(describeTree(copy)).toEqual(before);
    expect(checked.value).toMatchObject({ changed: true, written: 3, deleted: 9, transferred: 0 });
    expect(checked.value).toHaveProperty("diff.0", expect.objectContaining({ before: "old\n", after: "new\n" }));

    expect((await push(member, source, copy, options)).value).toEqual({ ...Object(checked.value), transferred: 8 });
    expect(readdirSync(copy, { recursive: true }).sort()).toEqual([
      "conf",
      "logs",
      "logs/b.log",
      "sub",
      "sub/x",
      "was-folder",
    ]);
    expect(readdirSync(outside)).toEqual(["kept"]);
    expect((await push(member, source, copy, { ...options, check: true })).value).toMatchObject({
      changed: false,
      changes: [],
    });
  });

  test("--check makes no folder above the copy, and fails where the push would", async () => {
    const [source, folder] = [file("x"), folderOf("mkdir taken")];
    const check = (path: string) => push(member, source, `${folder}/${path}`, { check: true });
    expect((await check("new/")).value).toMatchObject({ changes: [{ action: "create", path: `${folder}/new/file` }] });
    expect((await check("new/file")).error).toContain("there is no folder");
    expect((await check("taken")).error).toContain("it is a folder");
    expect(readdirSync(folder)).toEqual(["taken"]);
  });
});

test("the command lists the changes, draws bounded diffs, and can fail on a change", async () => {
  const source = folderOf("echo new > conf; head -c 200000 /dev/zero > large; printf '\\0' > binary");
  const copy = folderOf("echo old > conf; touch stale");
  const flags = ["--check", "--diff", "--delete", "--exclude", "a", "--exclude", "b", "--fail-on-change"];
  const { code, stdout } = await mesh().muster("push", "a", source, copy, ...flags);
  expect(stdout.replaceAll(`${copy}/`, "")).toMatch(
    /^a: changed\n {2}delete stale\n {2}create binary\n {2}update conf\n {2}create large\n {2}no diff for binary: it is not text\n.*-old\n {2}\+new\n {2}no diff for large: it is over 100 KiB\n/s,
  );
  expect(code).toBe(1);
});

test("--delete refuses a single file, the agent's own folder, and to replace what is excluded", async () => {
  const source = folderOf("touch cache");
  await expect(push("a", file("x"), scratch(), { delete: true })).rejects.toThrow("--delete needs a folder");
  const link = join(scratch(), "link");
  symlinkSync(mesh().agentDir("a"), link);
  expect((await push("a", source, link, { delete: true })).error).toContain("the agent's own folder");
  const copy = folderOf("mkdir cache; touch cache/a.log stale");
  expect((await push("a", source, copy, { delete: true, exclude: ["*.log"] })).error).toContain("which is excluded");
  expect(existsSync(join(copy, "stale"))).toBe(true);
});

test.runIf(rootTestsWanted)("--delete works as another user, but not on that user's home folder", async () => {
  const user = new TestUser();
  onTestFinished(() => user.remove());
  const as = { user: user.name, delete: true };
  await push("a", folderOf("mkdir -p old/in; touch old/in/f; chmod 555 old/in"), "~/site", as);
  expect((await push("a", folderOf("touch new"), "~/site", as)).value).toMatchObject({ deleted: 3 });
  expect(readdirSync(join(user.home, "site"))).toEqual(["new"]);
  expect((await push("a", scratch(), user.home, as)).error).toContain("which is the home folder");
});
