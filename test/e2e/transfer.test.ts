import { execFileSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  existsSync,
  lchownSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { FileClient, LocalFiles, pack, pathOf, sha256Of } from "@muster/transfer";
import { describe, expect, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { asAdmin, asAgent, dial } from "../support/callers.ts";
import { only, sharedMesh } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { describeTree, makeTree, scratchFiles } from "../support/trees.ts";

const MiB = 2 ** 20;
const mesh = sharedMesh({ agents: ["a", "b"] });
const { scratch, file } = scratchFiles(mesh);

describe("a folder", () => {
  test("is pushed whole; and again, only what differs travels", async () => {
    const [source, copy] = [makeTree(join(scratch(), "site")), join(scratch(), "copy")];
    const push = async () => jsonLines((await mesh().muster("push", "a", source, copy, "--json")).stdout)[0].value;
    expect(await push()).toMatchObject({ changed: true, files: 11, written: 11 });
    expect(describeTree(copy)).toEqual(describeTree(source));
    expect(await push()).toMatchObject({ changed: false, written: 0, transferred: 0 });

    writeFileSync(join(source, "plain"), "other");
    writeFileSync(join(copy, "extra"), "stays");
    expect(await push()).toMatchObject({ changed: true, written: 1, transferred: 5 });
    expect([readFileSync(join(copy, "plain"), "utf8"), existsSync(join(copy, "extra"))]).toEqual(["other", true]);
  });

  test("is pulled into a folder for each member", async () => {
    const [source, into] = [makeTree(join(scratch(), "site")), join(scratch(), "new/place")];
    expect((await mesh().muster("pull", "L@a,b", `${source}/`, into)).code).toBe(0);
    for (const id of ["a", "b"]) expect(describeTree(join(into, id, "site"))).toEqual(describeTree(source));
    expect((await only(mesh().client.pull("a", source, into))).value).toMatchObject({
      changed: false,
      transferred: 0,
      path: join(into, "a/site"),
    });
  });

  test("leaves out special files, and says so; and is not pushed through a link that is in its way", async () => {
    const [source, copy, elsewhere] = [scratch(), scratch(), scratch()];
    execFileSync("mkfifo", [join(source, "pipe")]);
    expect(await mesh().muster("push", "a", source, copy)).toMatchObject({
      code: 0,
      stderr: "muster: left out 1 special file: pipe\n",
    });
    mkdirSync(join(source, "sub"));
    writeFileSync(join(source, "sub/x"), "");
    symlinkSync(elsewhere, join(copy, "sub"));
    expect([(await only(mesh().client.push("a", source, copy))).error, readdirSync(elsewhere)]).toEqual([
      expect.stringContaining("a link is in its place"),
      [],
    ]);
  });
});

test("pulls a file whose size says nothing, and fails clearly for one that is not there", async () => {
  const into = scratch();
  await only(mesh().client.pull("a", "/proc/version", into));
  expect(readFileSync(join(into, "a/version"), "utf8")).toBe(readFileSync("/proc/version", "utf8"));
  expect(await mesh().muster("pull", "a", "/no/such", into)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("cannot read /no/such: no such file"),
  });
});

test.runIf(rootTestsWanted)(
  "an owner is kept, set or preserved, and setuid does not pass to another owner",
  async () => {
    const [source, target] = [file("one"), file("old")];
    const stateOf = (path: string) =>
      `${statSync(path).uid}:${statSync(path).gid} ${(statSync(path).mode & 0o7777).toString(8)}`;
    chownSync(source, 1234, 1235);
    chmodSync(source, 0o4755);
    chownSync(target, 4321, 4322);
    chmodSync(target, 0o640);
    const push = async (path: string, options = {}) => [
      (await only(mesh().client.push("a", source, path, options))).value?.changed,
      stateOf(path),
    ];
    expect(await push(target)).toEqual([true, "4321:4322 640"]);
    expect(await push(target, { owner: "nobody:7" })).toEqual([true, "65534:7 640"]);
    expect(await push(target, { preserve: true })).toEqual([true, "1234:1235 4755"]);
    expect(await push(target, { preserve: true })).toEqual([false, "1234:1235 4755"]);
    expect(await push(`${target}.new`)).toEqual([true, "0:0 755"]);
    expect((await only(mesh().client.push("a", source, target, { owner: "no-such-user" }))).error).toBe(
      'there is no user "no-such-user"',
    );
  },
);

test("a push that fails leaves its new folders with their modes, and the next finishes it, through a link too", async () => {
  const [source, copy, link] = [makeTree(join(scratch(), "site")), scratch(), join(scratch(), "link")];
  chmodSync(copy, statSync(source).mode);
  chmodSync(join(source, "sub/deep/empty"), 0o555);
  mkdirSync(join(copy, "plain"));
  symlinkSync(copy, link);
  expect((await only(mesh().client.push("a", source, link))).error).toMatch(/plain: it is a folder$/);
  rmdirSync(join(copy, "plain"));
  await only(mesh().client.push("a", source, link));
  expect(describeTree(copy)).toEqual(describeTree(source));
  expect((await only(mesh().client.push("a", source, link))).value).toMatchObject({ changed: false });
});

test("a folder can be read while its files vanish and grow", async () => {
  const source = scratch();
  for (const name of ["gone", "grown", "kept"]) writeFileSync(join(source, name), name);
  class Restless extends LocalFiles {
    override async stat(path, options) {
      const info = await super.stat(path, options);
      if (path.path === "gone") rmSync(pathOf(path));
      if (path.path === "grown") writeFileSync(pathOf(path), Buffer.alloc(2 * MiB));
      return info;
    }
  }
  const fileClient = new FileClient(dial(mesh(), asAdmin(mesh())).stub("FileService"), {
    signal: new AbortController().signal,
    retryMs: 0,
    resumeMs: 0,
  });
  expect(await pack(new Restless(), source, fileClient)).toMatchObject({ files: 2, bytes: 2 * MiB + 4 });
});

test.runIf(rootTestsWanted)(
  "root does not write through a link with which a user reaches what is not theirs",
  async () => {
    const [home, guarded, own] = [scratch(), file("root's"), file("theirs")];
    chownSync(own, 1234, 1234);
    for (const [name, target] of Object.entries({ file: guarded, folder: join(guarded, ".."), own })) {
      symlinkSync(target, join(home, name));
      lchownSync(join(home, name), 1234, 1234);
    }
    symlinkSync("file", join(home, "roots-link"));
    for (const path of ["file", "folder/file", "roots-link"].map((name) => join(home, name))) {
      expect((await only(mesh().client.push("a", own, path, { owner: "1234" }))).error).toContain(
        "belongs to user 1234",
      );
      expect((await only(mesh().client.run("a", "file.write", { args: [path, "x"] }))).error).toContain(
        "belongs to user 1234",
      );
    }
    await only(mesh().client.push("a", file("new"), join(home, "own")));
    expect([readFileSync(guarded, "utf8"), readFileSync(own, "utf8")]).toEqual(["root's", "new"]);
  },
);

test("whatever a member sends in a pull lands inside its own folder", async () => {
  await (await mesh().startAgent("evil")).stop();
  await mesh().untilOnline("evil", false);
  const channel = dial(mesh(), asAgent(mesh(), "evil"));
  const { send, responses } = channel.stub("AgentService").Connect();
  send({ hello: { version: "1", instanceId: "i", journalId: "j", bootId: "b", factsJson: "{}" } });
  await responses.next();

  const [into, outside] = [scratch(), scratch()];
  const loot = Buffer.from("planted");
  const common = { mode: 0o4777, uid: 0, gid: 0 };
  const folder = (path: string) => ({ ...common, type: "directory", path });
  const link = (path: string, target: string) => ({ ...common, type: "symlink", path, target });
  const plain = (path: string) => ({ ...common, type: "file", path, size: loot.length, sha256: sha256Of(loot) });
  const depotFor = (grantId: string, memberId: string) =>
    new FileClient(channel.stub("FileService"), {
      delivery: { grantId, memberId },
      signal: new AbortController().signal,
      retryMs: 0,
      resumeMs: 0,
    });
  const contentOf = (bytes: Buffer) => ({ sha256: sha256Of(bytes), size: bytes.length, read: () => [bytes] });
  let grantId = "";

  async function answerPull(entries: object[]) {
    const job = mesh().client.pull("L@evil,a", "/proc/version", into);
    const { order } = (await responses.next()).value;
    const manifest = Buffer.from(JSON.stringify({ format: 1, entries }));
    grantId = order.grantId;
    for (const bytes of [loot, manifest]) await depotFor(grantId, "evil").upload(contentOf(bytes));
    send({
      report: {
        jobId: order.jobId,
        outcome: { status: "RUN_STATUS_SUCCEEDED", valueJson: JSON.stringify({ manifest: sha256Of(manifest) }) },
      },
    });
    await responses.next();
    return (await job.results()).find(({ agent }) => agent === "evil").status;
  }

  const top = folder("");
  for (const entries of [
    [top, plain("../../x")],
    [top, folder(".."), plain("../x")],
    [top, plain(`${outside}/x`)],
    [top, link("l", outside), plain("l/x")],
    [top, link("l", outside), folder("l"), plain("l/x")],
    [top, folder("é"), link("\udcc3\udca9", outside)],
    [link("", outside)],
  ]) {
    expect(await answerPull(entries), JSON.stringify(entries)).toBe("failed");
  }
  // Links that one pull has left are not followed by the next.
  expect(await answerPull([top, link("d", outside), link("f", `${outside}/x`)])).toBe("succeeded");
  expect(await answerPull([top, folder("d"), plain("d/x"), plain("f")])).toBe("succeeded");
  expect([
    readdirSync(outside),
    readdirSync(into).sort(),
    statSync(join(into, "evil/version/f")).mode & 0o7000,
  ]).toEqual([[], ["a", "evil"], 0]);

  // Nor can it deliver for another, or add to what jobs can name; and no other token can read what it sent.
  await expect(depotFor(grantId, "a").upload(contentOf(loot))).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  await expect(depotFor("", "").upload(contentOf(loot))).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  expect(
    (
      await dial(mesh(), asAdmin(mesh()))
        .stub("FileService")
        .FindMissing({ sha256: [sha256Of(loot)] })
    ).sha256,
  ).toHaveLength(1);
  const other = dial(mesh(), { token: await mesh().client.tokens.createApi({ name: "other", role: "admin" }) }).stub(
    "FileService",
  );
  await expect(
    other.Fetch({ sha256: sha256Of(loot), delivery: { grantId, memberId: "evil" } }).next(),
  ).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  await responses.return();
});
