import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { asAdmin } from "../support/callers.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { runToEnd } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";

await uses("grpcurl");

const mesh = sharedMesh({ agents: ["a"], serve: ["--debug-socket"] });

async function grpcurl(words: string[], ...data: object[]) {
  const options = ["-cacert", join(mesh().dir, "ca.pem"), "-H", `authorization: Bearer ${asAdmin(mesh()).token}`];
  const request = data.length > 0 ? ["-d", data.map((each) => JSON.stringify(each)).join("\n")] : [];
  return runToEnd(await program("grpcurl"), [...options, ...request, `localhost:${mesh().ports.publisher}`, ...words]);
}

async function call(rpc: string, ...data: object[]) {
  const { stdout, stderr } = await grpcurl([rpc], ...data);
  expect(stderr).toBe("");
  return JSON.parse(`[${stdout.replaceAll("}\n{", "},{")}]`);
}

test("lists every service, and describes each with its comments", async () => {
  const services = [
    "AgentService",
    "AutomationService",
    "ContextService",
    "FileService",
    "JobResultService",
    "JobViewService",
    "PublisherService",
    "ReleaseService",
    "SessionService",
    "TunnelService",
  ].map((name) => `muster.v1.${name}`);
  expect((await grpcurl(["list"])).stdout.trim().split("\n")).toEqual([
    "grpc.health.v1.Health",
    "muster.internal.v1.AutomatedJobService",
    "muster.internal.v1.PlayStepPeerService",
    "muster.internal.v1.TunnelPeerService",
    ...services,
  ]);
  expect((await grpcurl(["describe"])).stdout).toContain("// Publishes a job and streams its events");
  expect((await grpcurl(["describe", "muster.v1.RunRequest"])).stdout).toContain("// The members to run on");
  expect(await call("grpc.health.v1.Health/Check", { service: "muster.v1.PublisherService" })).toEqual([
    { status: "SERVING" },
  ]);
});

test("opens a tunnel, whose input ends with its requests", async () => {
  const requests = [{ start: { member: "a", process: { argv: ["wc", "-c"] } } }, { frame: { data: "aGVsbG8K" } }];
  expect(await call("muster.v1.TunnelService/OpenTunnel", ...requests)).toMatchObject([
    { opened: { tunnelId: expect.any(String) } },
    { frame: { data: btoa("6\n") } },
    { frame: { end: { reason: "TUNNEL_END_REASON_FINISHED", exitCode: 0 } } },
  ]);
});

test("runs a job and streams its output as text", async () => {
  const responses = await call("muster.v1.PublisherService/Run", {
    target: "L@a,z",
    function: "cmd.run",
    args: ["echo é"],
    timeout: "30s",
  });
  const events = responses.flatMap(({ events = [] }) => events);
  expect(events).toMatchObject([
    { agent: "a", started: {} },
    { output: { stdout: "é\n" } },
    { result: { status: "RUN_STATUS_SUCCEEDED", exitCode: 0 } },
  ]);
  expect(responses[0]).toMatchObject({ job: { counts: { total: 1 } }, unknownIds: ["z"] });
  expect(responses.at(-1).job.state).toBe("JOB_STATE_SUCCEEDED");
});

test("takes a spec, and shows a result's reason and an error's details", async () => {
  const request = (script: string) => ({
    requestId: "r",
    spec: { target: "a", invocation: { function: "cmd.run", args: [script] } },
  });
  const last = (await call("muster.v1.PublisherService/Run", request("exit 3"))).at(-1);
  expect(last.events.at(-1).result.reason).toBe("RESULT_REASON_EXIT_CODE");
  const { stderr } = await grpcurl(["muster.v1.PublisherService/Run"], request("true"));
  expect(stderr).toMatch(new RegExp(`google.rpc.ErrorInfo.*"jobId": "${last.job.id}".*REQUEST_ID_REUSED`, "s"));
});

test("carries JSON both ways, and reads members", async () => {
  const text = { list: [1.5, null, true], empty: {} };
  const responses = await call("muster.v1.PublisherService/Run", {
    target: "a",
    function: "test.echo",
    kwargs: { text },
  });
  expect(responses.at(-1).events.at(-1).result.value).toEqual(text);
  expect(await call("muster.v1.ContextService/ListMembers", {})).toMatchObject([
    { members: [{ id: "a", facts: { kernel: "Linux" } }] },
  ]);
});

test("watches from any cursor", async () => {
  const { job: jobId } = await only(sh(mesh(), "a", "echo 1; sleep 0.2; echo 2"));
  const watch = async (cursor: string) =>
    (await call("muster.v1.JobResultService/WatchJob", { jobId, cursor })).flatMap(({ events = [] }) => events);
  const all = await watch("");
  expect(all.length).toBeGreaterThan(2);
  for (const [i, { cursor }] of all.entries()) expect(await watch(cursor)).toEqual(all.slice(i + 1));
});

test.each([
  ["PublisherService/Run", { target: "a )", function: "test.ping" }, /InvalidArgument\n.*position 3/],
  ["PublisherService/Run", { target: "z", function: "test.ping" }, /NotFound\n.*matches no member/],
  ["PublisherService/Run", { function: "test.ping" }, /InvalidArgument\n.*a term is missing/],
  ["PublisherService/Publish", { target: "a" }, /InvalidArgument\n.*needs a function/],
  ["PublisherService/Publish", { target: "a", function: "test.ping", timeout: "-1s" }, /InvalidArgument\n.*negative/],
  ["JobResultService/WatchJob", { jobId: "0".repeat(20), cursor: "x" }, /InvalidArgument\n.*cursor/],
  ["ContextService/Authenticate", {}, /PermissionDenied\n.*own services/],
])("gives %s %j a status and a cause", async (rpc, data, error) => {
  expect((await grpcurl([`muster.v1.${rpc}`], data)).stderr).toMatch(error);
});

test("needs no token on a service's debug socket, which only its owner can reach", async () => {
  const folder = join(mesh().dir, "context", "debug");
  const { stdout } = await runToEnd(await program("grpcurl"), [
    "-plaintext",
    `unix://${folder}/grpc.sock`,
    "muster.v1.ContextService/ListTokens",
  ]);
  expect(stdout).toContain('"name": "admin"');
  expect(statSync(folder).mode & 0o777).toBe(0o700);
});
