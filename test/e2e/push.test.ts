import { createHash, randomBytes } from "node:crypto";
import {
  chmodSync,
  linkSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { connect } from "@muster/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { damagedContents } from "../support/damaged-contents.ts";
import { only, sharedMesh } from "../support/fixtures.ts";
import { startMuster } from "../support/muster.ts";
import { TcpProxy } from "../support/network.ts";
import { cleanEnv, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { contentPath } from "../support/stored-files.ts";

await uses("python3");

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

describe("in the file service's folder", () => {
  const pathOf = (sha256: string) => contentPath(mesh(), sha256);
  damagedContents(mesh, () => ({
    list: async () =>
      readdirSync(mesh().dir, { recursive: true }).flatMap((name) => name.match(/(?<=^file\/contents\/..\/).*/) ?? []),
    read: (sha256) => readFile(pathOf(sha256)),
    write: (sha256, bytes) => (bytes ? writeFile(pathOf(sha256), bytes) : rm(pathOf(sha256))),
  }));

  test("a content that arrives damaged leaves the old file, and nothing else", async () => {
    const { local, folder } = localFile("precious".repeat(200_000));
    writeFileSync(pathOf(await mesh().client.upload(local)), "perished".repeat(200_000));
    writeFileSync(join(folder, "file"), "old");
    expect((await only(mesh().client.push("a", local, join(folder, "file")))).status).toBe("failed");
    expect([readdirSync(folder), readFileSync(join(folder, "file"), "utf8")]).toEqual([["file"], "old"]);
  });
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
  expect(await files.FindMissing({ sha256: [sha256] })).toEqual({ sha256: [sha256], received: {}, takesOffers: true });
  await expect(files.FindMissing({ sha256: ["../../ca.key"] })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  await expect(mesh().client.run("a", "test.ping", { files: [sha256] }).id).rejects.toMatchObject({
    code: "FAILED_PRECONDITION",
  });
});

test("push, pull and file.write each name the option that writes in place, and take it", async () => {
  const { local, folder } = localFile("new");
  const [file, other] = [join(folder, "a/app $1.conf"), join(folder, "other")];
  mkdirSync(join(folder, "a"));
  writeFileSync(file, "");
  linkSync(file, other);
  for (const [option, ...command] of [
    ["--in-place", "push", "a", local, file],
    ["--in-place", "pull", "a", local, folder],
    ["in_place=true", "run", "a", "file.write", file, "new"],
  ]) {
    writeFileSync(file, "old");
    expect(await mesh().muster(...command)).toMatchObject({ code: 1, stdout: expect.stringContaining(option) });
    expect(readFileSync(other, "utf8")).toBe("old");
    expect(JSON.parse((await mesh().muster(...command, option, "--json")).stdout).value.inPlace).toBeTruthy();
    expect(readFileSync(other, "utf8")).toBe("new");
  }
});

describe("in mid-transfer", () => {
  /** A link that stops carrying a large file part of the way through. */
  async function stallingCable(): Promise<TcpProxy> {
    const tcpProxy = await TcpProxy.to(mesh().ports.publisher);
    onTestFinished(() => tcpProxy.close());
    tcpProxy.silentAtBytes = 2_000_000;
    return tcpProxy;
  }

  test.each(["SIGTERM", "SIGHUP", "SIGINT"] as const)("%s to a pull leaves the old file alone", async (signal) => {
    const { local, folder } = localFile(randomBytes(4_000_000));
    const file = join(folder, "a/app $1.conf");
    mkdirSync(join(folder, "a"));
    writeFileSync(file, "old");
    const env = cleanEnv({ MUSTER_SERVER: (await stallingCable()).address });
    const pull = mesh().track(startMuster(["--dir", mesh().dir, "pull", "a", local, folder], { env }));
    await until("the draft", () => readdirSync(join(folder, "a"), { recursive: true }).length === 3);
    await until("the command to end", () => !pull.running || pull.signal(signal));
    expect([readdirSync(join(folder, "a")), readFileSync(file, "utf8")]).toEqual([["app $1.conf"], "old"]);
  });

  test.each(["SIGTERM", "SIGKILL"] as const)("%s to an agent leaves no draft once it is back", async (signal) => {
    const { local, folder } = localFile(randomBytes(4_000_000));
    writeFileSync(join(folder, "file"), "old");
    const agent = await mesh().startAgent(signal, "--server", (await stallingCable()).address);
    const job = mesh().client.push(signal, local, join(folder, "file"));
    await until("the draft", () => readdirSync(folder, { recursive: true }).length === 3);
    await agent.stop(signal);
    await mesh().startAgent(signal, "--server", mesh().address);
    expect((await job.results())[0].status).toBe("failed");
    expect([readdirSync(folder), readFileSync(join(folder, "file"), "utf8")]).toEqual([["file"], "old"]);
  });
});

test("a script keeps a CR that ends no line, and loses its BOM and CRLF", async () => {
  for (const script of ["printf 'a\rb'", "\ufeff#!/bin/sh\r\nprintf 'a\rb'\r\n"]) {
    const { local } = localFile(script);
    expect((await only(mesh().client.run("a", "cmd.script", { args: [local] }))).stdout).toBe("a\rb");
  }
});

test("a pull waits for a mesh that has gone away just as its result came", async () => {
  const client = await connect({ dir: mesh().dir, retryMs: 0 });
  onTestFinished(() => client.close());
  const source = join(mesh().root, "awaited");
  writeFileSync(source, "content");
  const pull = client.pull("a", source, join(mesh().root, "awaited-copies"));
  await only(mesh().client.watch(await pull.id));
  // This uses up the stream that published it, so the loop gets the whole job in one message.
  await pull.events().next();
  let restarted: Promise<unknown> | undefined;
  for await (const event of pull.events()) {
    if (event.type !== "started") continue;
    await mesh().services.get("all")?.stop("SIGKILL");
    restarted = mesh().startService("all");
  }
  await restarted;
  expect(readFileSync(join(mesh().root, "awaited-copies/a/awaited"), "utf8")).toBe("content");
});
