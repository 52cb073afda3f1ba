import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { copyCheckout, terminalEnv } from "../support/fresh-checkout.ts";
import { postJson } from "../support/http.ts";
import { jsonLines, scratchDir } from "../support/muster.ts";
import { isRunning, Process, runToEnd } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";

await uses("git", "grpcurl");

const root = scratchDir();
const [checkout, dir] = [join(root, "checkout"), join(root, "mesh")];
const terminal = { cwd: checkout, env: terminalEnv({ MUSTER_DIR: dir }) };
const ids = ["dev-1", "dev-2", "dev-3"];
const sumLine = `${createHash("sha256").update(readFileSync("/bin/sh")).digest("hex")}  /bin/sh\n`;

let npm: Process;

const muster = (...args: string[]) => runToEnd("./dist/muster.js", args, terminal);

/** The processes that run from the copy or work in the mesh's folder, as Redis does, which rewrites its arguments. */
function processesOfTheMesh(): { pid: number; words: string[] }[] {
  return readdirSync("/proc")
    .map(Number)
    .filter(isRunning)
    .flatMap((pid) => {
      try {
        const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
        return [...words, readlinkSync(`/proc/${pid}/cwd`)].some((word) => word.includes(root)) ? [{ pid, words }] : [];
      } catch {
        return [];
      }
    });
}

beforeAll(async () => {
  copyCheckout(checkout);
  expect(["node_modules", "dist"].filter((name) => existsSync(join(checkout, name)))).toEqual([]);
  // In a process group of its own, as a shell starts it.
  npm = new Process("npm", ["start", "--", "--port", "0"], { ...terminal, detached: true });
  await npm.prints(/until you press Ctrl-C/, 400_000);
}, 420_000);

afterAll(async () => {
  await npm?.stop();
  rmSync(root, { recursive: true, force: true });
});

test("installs, builds, says that it is ready and shows real results", () => {
  expect(npm.stdout).toMatch(/^ready: 3 agents on 127\.0\.0\.1:\d+/m);
  for (const id of ids) expect(npm.stdout).toContain(`${id} is up on Linux`);
});

test("prints a link that signs in to the console", async () => {
  const [, url, link] = /^ {2}(http:\S+)\/#link=(\S+)$/m.exec(npm.stdout) ?? [];
  expect(await (await fetch(url)).text()).toContain("<title>muster</title>");
  expect(await postJson(url, "SignIn", { link })).toMatchObject({ session: { name: "admin" } });
});

test("returns the right sum from three agent processes", async () => {
  const { code, stdout } = await muster("exec", "*", "--json", "--", "sha256sum", "/bin/sh");
  expect(
    jsonLines(stdout)
      .map(({ agent, stdout }) => [agent, stdout])
      .sort(),
  ).toEqual(ids.map((id) => [id, sumLine]));
  expect(code).toBe(0);

  // A command's parent is its agent's supervisor.
  const grandparents = await muster("sh", "*", "--json", "cut -d' ' -f4 /proc/$PPID/stat");
  const agents = processesOfTheMesh().filter(({ words }) => words.includes("agent"));
  expect(agents).toHaveLength(3);
  expect(new Set(jsonLines(grandparents.stdout).map(({ stdout }) => Number(stdout)))).toEqual(
    new Set(agents.map(({ pid }) => pid)),
  );
});

test("streams the same to grpcurl, which has no .proto files", async () => {
  const { server, token } = JSON.parse(readFileSync(join(dir, "client.json"), "utf8"));
  const request = JSON.stringify({ target: "*", function: "cmd.run", args: ["sha256sum /bin/sh"] });
  const address = server.replace("127.0.0.1", "localhost");
  const { code, stdout, stderr } = await runToEnd(
    await program("grpcurl"),
    [
      "-cacert",
      "ca.pem",
      "-H",
      `authorization: Bearer ${token}`,
      "-d",
      request,
      address,
      "muster.v1.PublisherService/Run",
    ],
    { cwd: dir },
  );
  expect(code, stderr).toBe(0);

  const responses = stdout.split(/^(?=\{)/m).map((text) => JSON.parse(text));
  const events = responses.flatMap(({ events = [] }) => events);
  for (const id of ids) {
    const own = events.filter(({ agent }) => agent === id);
    expect(own.map(({ output }) => output?.stdout ?? "").join("")).toBe(sumLine);
    expect(own.at(-1).result.status).toBe("RUN_STATUS_SUCCEEDED");
  }
  expect(responses.at(-1).job.state).toBe("JOB_STATE_SUCCEEDED");
});

test("gives the same to the example that imports muster-mesh", async () => {
  const example = (...args: string[]) => runToEnd(process.execPath, ["examples/library/run.js", ...args], terminal);

  const { code, stdout } = await example("*", "sha256sum /bin/sh");
  expect(stdout.split(/^/m).sort()).toEqual(ids.map((id) => `${id} succeeded: ${sumLine}`));
  expect(code).toBe(0);
  expect(await example("dev-1", "echo no >&2; false")).toMatchObject({ code: 1, stdout: "dev-1 failed: no\n" });
  expect(await example("nobody")).toMatchObject({ code: 2, stderr: expect.stringMatching(/^NOT_FOUND: /) });
});

test("ends at Ctrl-C and leaves no process, not even a command that was running", async () => {
  await muster("exec", "dev-1", "--async", "--cwd", root, "--", "sleep", "100");
  const commandLines = () => processesOfTheMesh().map(({ words }) => words.join(" "));
  await expect.poll(commandLines, { timeout: 30_000 }).toContainEqual(expect.stringMatching(/^sleep 100/));
  expect(commandLines()).toContainEqual(expect.stringMatching(/(redis|valkey)-/));

  const group = Number(readFileSync(`/proc/${npm.pid}/stat`, "utf8").split(") ").at(-1)?.split(" ")[2]);
  if (!npm.running || group !== npm.pid || group <= 1) throw new Error("npm does not lead a process group");
  process.kill(-group, "SIGINT");

  expect((await npm.finished).code).toBe(0);
  await expect.poll(commandLines, { timeout: 10_000 }).toEqual([]);
});
