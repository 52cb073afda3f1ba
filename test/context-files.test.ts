import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { type FileSystem, LocalFiles } from "@muster/transfer";
import { expect, test } from "vitest";
import { ContextLost } from "../packages/agent/src/contexts/place.ts";
import { boxHop, Gateway } from "./support/contexts.ts";
import { until } from "./support/process.ts";
import { program } from "./support/programs.ts";

const MiB = 1024 * 1024;
const text = (words: string): Buffer[] => [Buffer.from(words)];

async function contents(files: FileSystem, path: string): Promise<string> {
  let all = "";
  for await (const chunk of files.read(path)) all += chunk;
  return all;
}

/** What a file system makes of every kind of call, good and bad, in an empty folder. */
async function exercise(files: FileSystem, dir: string): Promise<unknown[]> {
  execFileSync("mkfifo", [join(dir, "fifo")]);
  const odd = "é😀 \n\udcff";
  const look = async (path: string, follow = true) => ({ ...(await files.stat(path, { follow })), modifiedMs: 0 });
  function* failing(): Generator<Buffer> {
    yield Buffer.from("half");
    throw new Error("the source dried up");
  }
  const steps = [
    () => files.write("a", text("one"), { newMode: 0o640 }),
    () => files.write("a", text("two"), { newMode: 0o600 }),
    () => files.write("a", failing()),
    () => Promise.all([look("a"), contents(files, "a"), files.hash("a"), files.hash("a", 2), files.hash("a", 0)]),
    () => files.write(odd, []),
    () => files.write("no/b", text("x")),
    () => files.write("a/b", text("x")),
    () => files.write("deep/er/b", text("x"), { makeParents: true, mode: 0o4755 }),
    () => files.write("deep", text("x")),
    () => files.write("fifo", text("x")),
    () => files.writeLink("link", odd),
    () => files.writeLink("deep", "a"),
    () => files.writeLink("no/link", "a"),
    () => files.write("link", text("through")),
    () => files.setAttributes("link", { mode: 0o600 }),
    () => Promise.all([files.readLink("link"), look("link", false), look("link"), look("deep/er/b")]),
    () => files.write("link", text("over"), { follow: false }),
    () => Promise.all([look("link", false), contents(files, odd), look("absent"), look("a/b"), look("fifo")]),
    ...["absent", "deep", "fifo"].flatMap((path) => [() => contents(files, path), () => files.hash(path)]),
    () => files.makeFolder("deep"),
    () => files.makeFolder("deep", { parents: true }),
    () => files.makeFolder("p/q", { parents: true, mode: 0o700 }),
    () => files.setAttributes("a", { mode: 0o604, uid: process.getuid?.() }),
    () => files.setAttributes("absent", { mode: 0o604 }),
    () => Promise.all([look("a"), look("p")]),
    () => files.readLink("a"),
    () => files.unlink("a"),
    () => files.unlink("a"),
    () => files.list("link"),
    async () => (await files.list(".")).sort(),
    () => Promise.all([files.idOf("user", "root"), files.idOf("group", "root")]),
    () => files.idOf("user", "no-such-üser"),
  ];
  const seen = [];
  for (const step of steps)
    seen.push(await step().catch((error) => `${error.code} ${error.message.replaceAll(dir, "")}`));
  return seen;
}

test.each(["python3", "python3.6"] as const)("%s in the C locale treats files as the agent does", async (name) => {
  const gateway = new Gateway();
  const python = gateway.addProgram(
    "c-python",
    `LC_ALL=C exec ${name === "python3" ? name : await program(name)} "$@"`,
  );
  const [here, there] = [join(gateway.dir, "here"), join(gateway.dir, "there")];
  for (const dir of [here, there]) mkdirSync(dir);
  const hops = [boxHop("outer", { python }), boxHop("inner", { python })];
  const { host } = await gateway.begin(hops, { cwd: there });
  const local = new LocalFiles({ resolve: (path) => resolve(here, path) });
  expect(await exercise(host, there)).toEqual(await exercise(local, here));

  const run = await gateway.begin(hops, { env: { WORD: "é😀" } });
  await run.host.write(await run.host.scratch("ü"), text(""));
  const exit = run.sh('echo "$WORD" ü $$; sleep 60');
  await run.pids();
  run.stop.abort();
  expect(await exit).toMatchObject({ stopped: "request" });
  expect(run.output()).toMatch(/^é😀 ü/);
  await run.place.release();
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
