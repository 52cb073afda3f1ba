import { randomUUID } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { connect, type Mesh, type StepOptions } from "@muster/client";
import type { RunPlayStepRequestInit } from "@muster/protocol";
import { describe, expect, onTestFinished, test } from "vitest";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { freePort, TcpProxy } from "../support/network.ts";
import { isRunning, until } from "../support/process.ts";
import { storedFilesWith } from "../support/stored-files.ts";

const mesh = sharedMesh({ split: true, agents: ["web", "db"], serve: ["--grace", "5s"] });

const step = (client: Mesh, play: string, script: string, options: StepOptions = {}, member = "web") =>
  client.plays.runStep(play, member, "playbook.command", { args: ["sh", "-c", script], ...options });

const foldersOn = (member: string): string[] => readdirSync(join(mesh().agentDir(member), "journal/runs"));

async function clientOf(options: { server?: string; token?: string } = {}): Promise<Mesh> {
  const client = await connect({ dir: mesh().dir, ...options });
  onTestFinished(() => client.close());
  return client;
}

/** A step that has started, and that ends when its gate is opened. */
async function startStep(client: Mesh, member = "web") {
  const [started, gate, ended] = [new Marker(mesh()), new Marker(mesh()), new Marker(mesh())];
  const [play, requestId] = [await client.plays.begin([member]), randomUUID()];
  const script = `${started.add("$$")}; echo before; ${gate.wait}; echo after; ${ended.add()}; exit 3`;
  const result = step(client, play, script, { requestId }, member);
  result.catch(() => {});
  const [pid] = await started.untilLines();
  const finish = async () => {
    gate.open();
    await ended.untilLines();
  };
  return { play, requestId, pid: Number(pid), started, finish, result };
}

const whole = { status: "failed", exitCode: 3, stdout: "before\nafter\n" };

test("a step leaves no job and no secret, and each kind of step is logged once", async () => {
  const client = await clientOf();
  const play = await client.plays.begin(["web"]);
  const secret = randomUUID();
  for (let i = 0; i < 2; i++) {
    const result = await step(client, play, `echo ${secret} $MUSTER_JOB_ID; echo no >&2`);
    expect(result).toMatchObject({ job: play, status: "succeeded", stdout: `${secret} ${play}\n`, stderr: "no\n" });
  }
  const read = await client.plays.runStep(play, "web", "file.read", { args: ["/proc/sys/kernel/ostype"] });
  expect(read?.value).toBe("Linux\n");

  expect((await client.jobs({ parent: play })).jobs).toEqual([]);
  const entries = await Readable.from(client.audit({ action: "RunPlayStep" })).toArray();
  expect(entries.filter(({ details }) => details.job === play)).toMatchObject([
    { who: "token admin", members: ["web"], details: { function: "file.read" } },
    { who: "token admin", members: ["web"], details: { function: "playbook.command" } },
  ]);
  await client.close();
  await until("the agent to delete the results", () => foldersOn("web").length === 0);
  expect(await storedFilesWith(mesh(), secret)).toEqual([]);
});

test("output far larger than the publisher holds arrives whole", async () => {
  const { client } = mesh();
  const result = await step(client, await client.plays.begin(["web"]), "seq 900000; seq 200000 >&2");
  const lines = (count: number) => Array.from({ length: count }, (_, i) => `${i + 1}\n`).join("");
  expect([result?.stdout === lines(900_000), result?.stderr === lines(200_000)]).toEqual([true, true]);
});

test("a step needs a job unless its member is an agent in the caller's own open play", async () => {
  const { client } = mesh();
  const ran = new Marker(mesh());
  const other = await clientOf({ token: await client.tokens.createApi({ name: "other", role: "operator" }) });
  await client.contexts.add("box", "ssh://nobody@127.0.0.1:1");
  const [play, ended] = [await client.plays.begin(["web", "box", "ghost"]), await client.plays.begin(["web"])];
  await client.plays.report(ended, { offset: 0, end: "finished" });
  const results = await Promise.all([
    ...["db", "box", "ghost"].map((member) => step(client, play, ran.add(), {}, member)),
    step(other, play, ran.add()),
    step(client, ended, ran.add()),
    step(client, await client.run("web", "test.ping").id, ran.add()),
  ]);
  expect([results, ran.lines]).toEqual([Array(6).fill(undefined), []]);
});

test("a token's scope holds for a step as for a job, and asks for no right to tunnels", async () => {
  const scope = { target: "web", functions: ["playbook.*"] };
  const client = await clientOf({
    token: await mesh().client.tokens.createApi({ name: "ci", role: "operator", scope }),
  });
  const play = await client.plays.begin(["web"]);
  expect(await step(client, play, "true")).toMatchObject({ status: "succeeded" });
  for (const refused of [
    () => step(client, play, "true", {}, "db"),
    () => step(client, play, "true", { user: "nobody" }),
    () => step(client, play, "true", { env: { LD_PRELOAD: "x" } }),
    () => client.plays.runStep(play, "web", "file.read", { args: ["/etc/passwd"] }),
  ]) {
    await expect(refused()).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  }
  await expect(client.plays.runStep(play, "web", "cmd.run", { args: ["true"] })).rejects.toThrow("cannot call cmd.run");
});

test("another client of the token can cancel a step, and one that is cancelled first never starts", async () => {
  const { client } = mesh();
  const { play, requestId, pid, result } = await startStep(client);
  const stranger = await clientOf({ token: await client.tokens.createApi({ name: "stranger", role: "admin" }) });
  await stranger.plays.cancelStep(play, "web", requestId);
  expect(isRunning(pid)).toBe(true);
  expect(await (await clientOf()).plays.cancelStep(play, "web", requestId)).toMatchObject({ status: "cancelled" });
  await expect(result).rejects.toMatchObject({ code: "ABORTED" });
  expect(isRunning(pid)).toBe(false);

  const ran = new Marker(mesh());
  await client.plays.cancelStep(play, "web", "early");
  expect(await step(client, play, ran.add(), { requestId: "early" })).toMatchObject({ status: "skipped" });
  expect(ran.lines).toEqual([]);
});

test("a repeated call gets the result of a step whose files have expired since it started", async () => {
  const { play, requestId, finish, result } = await startStep(mesh().client);
  const publisher = dial(mesh(), asAdmin(mesh())).stub("PublisherService");
  const call = (request: RunPlayStepRequestInit) =>
    Readable.from(publisher.RunPlayStep({ play, member: "web", ...request })).toArray();
  const [{ journal }] = await call({});
  await finish();
  await result;
  const invocation = { function: "playbook.command", args: ["true"], files: ["0".repeat(64)] };
  await expect(call({ invocation, journal, requestId: "new" })).rejects.toThrow("has expired");
  const responses = await call({ invocation, journal, requestId, repeated: true });
  expect(responses.at(-1).events.at(-1).result).toMatchObject({ status: "RUN_STATUS_FAILED", exitCode: 3 });
});

test("a step cannot have a splay, which could start it long after its play", async () => {
  const play = await mesh().client.plays.begin(["web"]);
  const invocation = { function: "playbook.command", args: ["true"], splay: { seconds: 3600 } };
  const publisher = dial(mesh(), asAdmin(mesh())).stub("PublisherService");
  const responses = publisher.RunPlayStep({ play, member: "web", requestId: "late", invocation });
  await expect(responses.next()).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
});

describe("a step runs once, and its whole result arrives, if it ends while", () => {
  test.each(["publisher", "job-result"] as const)("the %s service is dead", async (name) => {
    const { started, finish, result } = await startStep(mesh().client);
    await mesh().services.get(name)?.stop("SIGKILL");
    await finish();
    await mesh().startService(name);
    expect([await result, started.lines.length]).toMatchObject([whole, 1]);
  });

  test("its agent is dead", async () => {
    const { started, finish, result } = await startStep(mesh().client);
    await mesh().agents.get("web")?.stop("SIGKILL");
    await finish();
    await mesh().startAgent("web");
    expect([await result, started.lines.length]).toMatchObject([whole, 1]);
  });

  test("its caller is cut off from another publisher, and the agent restarts before the caller is back", async () => {
    const port = await freePort();
    const other = mesh().spawn("serve", "publisher", "--listen", `127.0.0.1:${port}`, ...mesh().peerArgs);
    await other.prints(/"listening"/);
    const link = await TcpProxy.to(port);
    onTestFinished(() => other.stop().then(() => link.close()));
    const { started, finish, result } = await startStep(await clientOf({ server: link.address }));
    link.cut();
    await finish();
    await mesh().agents.get("web")?.stop();
    await mesh().startAgent("web");
    // By the time that this has its result, job-result has told the agent that it knows no such job.
    await mesh().client.run("web", "test.ping").results();
    link.restore();
    expect([await result, started.lines.length]).toMatchObject([whole, 1]);
  });
});

test("a step is lost, and is not started again, if its agent returns with another journal", async () => {
  const { started, finish, result } = await startStep(mesh().client);
  await mesh().agents.get("web")?.stop("SIGKILL");
  await finish();
  rmSync(join(mesh().agentDir("web"), "journal"), { recursive: true, maxRetries: 3 });
  await mesh().startAgent("web");
  expect([await result, started.lines.length]).toMatchObject([{ status: "lost", reason: "record_lost" }, 1]);
});

test("a step is lost if its agent stays away, and the next needs a job", async () => {
  const { play, finish, result } = await startStep(mesh().client, "db");
  await mesh().agents.get("db")?.stop("SIGKILL");
  await finish();
  expect(await result).toMatchObject({ status: "lost", reason: "member_silent" });
  expect(await step(mesh().client, play, "true", {}, "db")).toBeUndefined();
});
