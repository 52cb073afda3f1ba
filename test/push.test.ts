import { createHash, randomBytes } from "node:crypto";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { asAdmin, dial } from "./support/callers.ts";
import { only, sharedMesh } from "./support/fixtures.ts";

const mesh = sharedMesh({ agents: ["a"] });
const sha256Of = (content: Buffer | string) => createHash("sha256").update(content).digest("hex");

function localFile(content: Buffer | string, mode = 0o644): { local: string; folder: string } {
  const local = join(mkdtempSync(join(mesh().root, "from-")), "app $1.conf");
  writeFileSync(local, content, { mode });
  return { local, folder: mkdtempSync(join(mesh().root, "to-")) };
}

test.each([0, 5_000_000])("puts a file of %i bytes in a folder, with its mode", async (size) => {
  const content = randomBytes(size);
  const { local, folder } = localFile(content, 0o700);
  expect((await mesh().muster("push", "a", local, `${folder}/new/`)).code).toBe(0);
  expect(readdirSync(join(folder, "new"))).toEqual(["app $1.conf"]);
  expect(sha256Of(readFileSync(join(folder, "new/app $1.conf")))).toBe(sha256Of(content));
  expect(statSync(join(folder, "new/app $1.conf")).mode & 0o777).toBe(0o700);
});

test("replaces a file by rename, through a link, keeping its mode; and then changes nothing", async () => {
  const { local, folder } = localFile("new");
  const [file, link] = [join(folder, "file"), join(folder, "link")];
  writeFileSync(file, "old");
  chmodSync(file, 0o640);
  symlinkSync("file", link);
  const before = statSync(file).ino;

  expect((await only(mesh().client.push("a", local, link))).value).toMatchObject({ changed: true });
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([
    "new",
    0o640,
    true,
  ]);
  expect(statSync(file).ino).not.toBe(before);
  expect((await only(mesh().client.push("a", local, link))).value).toMatchObject({ changed: false });
  await only(mesh().client.push("a", local, link, { mode: "0600" }));
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777]).toEqual(["new", 0o600]);
});

test("leaves the old file, and nothing else, if the content arrives damaged", async () => {
  const { local, folder } = localFile("precious".repeat(200_000));
  const sha256 = await mesh().client.upload(local);
  writeFileSync(join(mesh().dir, "file/contents", sha256.slice(0, 2), sha256), "rotten");
  writeFileSync(join(folder, "file"), "old");

  expect(await only(mesh().client.push("a", local, join(folder, "file")))).toMatchObject({
    status: "failed",
    error: expect.stringContaining("SHA-256"),
  });
  expect([readdirSync(folder), readFileSync(join(folder, "file"), "utf8")]).toEqual([["file"], "old"]);
});

test("says what is wrong with a path", async () => {
  const { local, folder } = localFile("x");
  mkdirSync(join(folder, "sub"));
  expect((await only(mesh().client.push("a", local, join(folder, "sub")))).error).toMatch(/sub: it is a folder$/);
  expect((await only(mesh().client.push("a", local, join(folder, "no/x")))).error).toMatch(/there is no folder .*no$/);
  expect(await mesh().muster("push", "a", `${local}.gone`, folder)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no such file"),
  });
});

test("stores nothing under a hash that the upload does not have, and grants nothing that is not stored", async () => {
  const files = dial(mesh(), asAdmin(mesh())).stub("FileService");
  const sha256 = sha256Of("genuine");
  async function* forged() {
    yield { sha256, data: Buffer.from("forged") };
  }
  await expect(files.Upload(forged())).rejects.toMatchObject({ code: "DATA_LOSS" });
  expect(await files.FindMissing({ sha256: [sha256] })).toEqual({ sha256: [sha256], received: {} });
  await expect(files.FindMissing({ sha256: ["../../ca.key"] })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  await expect(mesh().client.run("a", "test.ping", { files: [sha256] }).id).rejects.toMatchObject({
    code: "FAILED_PRECONDITION",
  });
});
