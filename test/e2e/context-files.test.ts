import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LocalFiles } from "@muster/transfer";
import { describe, expect, test } from "vitest";
import { ContextLost } from "../../packages/agent/src/contexts/wire/errors.ts";
import { boxHop, Gateway } from "../support/contexts.ts";
import { agentFiles, contents, contextFiles, fileContract, text } from "../support/file-contract.ts";
import { shellIn } from "../support/file-tools.ts";
import { until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";

await uses("busybox", "python3", "setfacl");

const MiB = 1024 * 1024;

describe("the agent's own files", () => fileContract(agentFiles));
describe("a context's files", () => fileContract(contextFiles("python3")));

describe("where cp is BusyBox's, which cannot copy an ACL", () => {
  test("the agent writes in place, says so, and loses nothing", async () => {
    const gateway = new Gateway();
    const sh = await shellIn(gateway.dir);
    sh("echo old > f; chmod 600 f; setfacl -m u:1234:rw f");
    const before = sh("getfacl -n f");
    gateway.addProgram("cp", `exec ${await program("busybox")} cp "$@"`);
    expect(await new LocalFiles().write(join(gateway.dir, "f"), text("new"))).toEqual({ inPlace: true });
    expect(sh("getfacl -n f; cat f")).toBe(`${before}new`);
  });
});

test("a write whose cp leaves the new file an inherited ACL goes in place instead", async () => {
  const gateway = new Gateway();
  const sh = await shellIn(gateway.dir);
  sh("mkdir d; echo old > d/f; chmod 640 d/f; setfacl -dm u:1234:rw d");
  gateway.addProgram("cp", 'exec /bin/cp "$@" --no-preserve=mode');
  expect(await new LocalFiles().write(join(gateway.dir, "d/f"), text("new"))).toEqual({ inPlace: true });
  expect(sh("getfacl -cn d/f; ls -A d")).toBe("user::rw-\ngroup::r--\nother::---\n\nf\n");
});

test("moves a large file each way in flat memory, and answers while a transfer is stalled", async () => {
  const gateway = new Gateway();
  const hops = [boxHop("outer"), boxHop("inner")];
  const { host } = await gateway.begin(hops, { cwd: gateway.dir });
  const block = randomBytes(MiB);
  const sent = createHash("sha256");
  async function* blocks(): AsyncGenerator<Buffer> {
    for (let i = 0; i < 256; i++) {
      if (i === 100) expect(await gateway.sh(hops, "echo up")).toMatchObject({ stdout: "up\n" });
      sent.update(block);
      yield block;
    }
  }
  await host.write("big", blocks());

  const received = createHash("sha256");
  let asked = false;
  for await (const chunk of host.read("big")) {
    received.update(chunk);
    if (asked) continue;
    asked = true;
    expect(await host.hash("big")).toBe(sent.copy().digest("hex"));
  }
  expect(received.digest("hex")).toBe(sent.digest("hex"));
  for (const way of [hops, hops.slice(0, 1)]) {
    const peakKiB = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${await gateway.pidOf(way)}/status`, "utf8"))?.[1];
    expect(Number(peakKiB)).toBeLessThan(64 * 1024);
  }
});

test("takes many small files at once", async () => {
  const gateway = new Gateway();
  const { host } = await gateway.begin([boxHop()], { cwd: join(gateway.dir, "many") });
  const names = Array.from({ length: 1000 }, (_, i) => `file-${i}`);
  const queue = names.values();
  const worker = async (): Promise<void> => {
    for (const name of queue) {
      await host.write(name, text(name), { makeParents: true });
      expect(await contents(host, name)).toBe(name);
    }
  };
  await Promise.all(Array.from({ length: 128 }, worker));
  expect((await host.list(".")).sort()).toEqual(names.sort());
});

test.each(["stopped", "cut off"])("a write that is %s leaves the old file and no draft", async (how) => {
  const gateway = new Gateway();
  const dir = join(gateway.dir, "files");
  mkdirSync(dir);
  writeFileSync(join(dir, "file"), "old");
  const { host, stop } = await gateway.begin([boxHop()], { cwd: dir });
  async function* interrupted(): AsyncGenerator<Buffer> {
    yield Buffer.from("new");
    await until("the draft", () => readdirSync(dir).length === 2);
    if (how === "stopped") stop.abort(new Error("enough"));
    else gateway.pool.reset([boxHop()]);
  }
  await expect(host.write("file", interrupted())).rejects.toThrow(how === "stopped" ? "enough" : ContextLost);
  await until("the draft to go", () => readdirSync(dir).length === 1);
  expect(readFileSync(join(dir, "file"), "utf8")).toBe("old");
});

test("a read that is left or stopped lets go of the file", async () => {
  const gateway = new Gateway();
  const path = join(gateway.dir, "sparse");
  writeFileSync(path, "");
  truncateSync(path, 64 * 1024 * MiB);
  const { host, stop } = await gateway.begin([boxHop()]);
  const hashing = host.hash(path);
  for await (const _ of host.read(path)) break;
  stop.abort(new Error("enough"));
  await expect(hashing).rejects.toThrow("enough");
  await until("it to close", async () => !(await gateway.sh([boxHop()], "ls -l /proc/$PPID/fd")).stdout.includes(path));
});
