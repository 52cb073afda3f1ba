import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ApiName, definitionOf, type ServiceName } from "@muster/protocol";
import { rpcTable } from "@muster/runtime";
import { type Channel, kindOf } from "@muster/transport";
import { expect, test } from "vitest";
import { rpcs } from "../../packages/protocol/src/generated/services.ts";
import { asAdmin, asAgent, asService, dial } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh, untilRun } from "../support/fixtures.ts";
import { bearer, post, postJson } from "../support/http.ts";
import { jsonLines } from "../support/muster.ts";
import { runToEnd } from "../support/process.ts";
import { addEmptyRelease } from "../support/releases.ts";

const mesh = sharedMesh({ agents: ["good", "evil"], split: "all", web: true });

const servedBy: Record<ApiName, ServiceName> = {
  AgentService: "publisher",
  AutomatedJobService: "publisher",
  AutomationService: "automation",
  GrantService: "file",
  HoldService: "file",
  OwnerService: "context",
  PublisherService: "publisher",
  ContextService: "context",
  FileService: "file",
  JobResultService: "job-result",
  JobStoreService: "job-result",
  JobViewService: "job-result",
  PersonService: "context",
  PlayStepPeerService: "publisher",
  SegmentService: "file",
  SessionService: "context",
  TrunkService: "context",
  TunnelService: "publisher",
  TunnelPeerService: "publisher",
  TunnelRegistryService: "context",
  RecordingService: "file",
  ReleaseService: "file",
  TakeoverService: "context",
};

/** Calls an RPC with an empty message, and says whether the caller got past the access table. */
async function admits(channel: Channel, api: ApiName, rpc: string): Promise<boolean> {
  const method = channel.stub(api)[rpc];
  const calls = {
    "one-one": () => method({}),
    "one-stream": () => method({}).next(),
    "stream-one": () => method([{}]),
    "stream-stream": async () => {
      const { send, responses } = method();
      send({ frames: [{ method: "None/None" }], request: {} });
      await responses.next();
      await responses.return();
    },
  };
  const error = await calls[kindOf(definitionOf(api)[rpc])]().then(
    () => undefined,
    (error) => error,
  );
  expect(error?.code ?? "OK", `${rpc}: ${error?.message}`).not.toMatch(/UNAVAILABLE|INTERNAL|UNKNOWN/);
  return !error?.message.startsWith(`${rpc} `);
}

async function admitsOverHttp({ token }: { token?: string }, path: string): Promise<boolean> {
  const rpc = path.split("/")[1];
  const response = await post(mesh().webUrl, rpc, {}, token ? bearer(token) : {});
  if (response.ok) return response.body.cancel().then(() => true);
  const { code, message } = await response.json();
  expect(code, `${rpc}: ${message}`).not.toMatch(/unavailable|internal|unknown/);
  return code !== "unimplemented" && !message.startsWith(`${rpc} `);
}

test("each kind of caller can call just what it should, through the publisher, directly and over HTTP", async () => {
  const token = async (role) => ({ token: await mesh().client.tokens.createApi({ name: `the-${role}`, role }) });
  await addEmptyRelease(mesh());
  const anyone = ["FetchRelease", "Join", "SignIn"];
  const readsRunbooks = ["ListRunbooks", "GetRunbook", "ListExecutions", "GetExecution", "WatchExecution", "WatchStep"];
  const startsRunbooks = ["PlanExecution", "StartExecution", "PauseExecution", "ResumeExecution", "CancelExecution"];
  const approves = ["ApproveExecution", "RejectExecution", "ResolveStep"];
  const viewer = [
    ...anyone,
    ...readsRunbooks,
    "ListSchedules",
    "GetSchedule",
    "PreviewSlots",
    "ListNotifications",
    "ListMembers",
    "CountMembers",
    "WhoAmI",
    "ListGroups",
    "GetJob",
    "ListJobs",
    "ListRuns",
    "ListHistory",
    "WatchJob",
    "WatchMemberChanges",
    "WatchJobChanges",
    "ListReactors",
    "ReadProgress",
    "GetModule",
    "ListModules",
    "ListReleases",
    "ListFunctions",
    "GetFunction",
    "GetHealth",
    "WatchRuns",
    "FoldResults",
    "GetRun",
    "ReadOutput",
    "SearchOutput",
    "ListTasks",
    "CreateLink",
    "ListSessions",
    "RevokeSession",
  ];
  const operator = [
    ...viewer,
    ...startsRunbooks,
    ...approves,
    "AddSchedule",
    "PauseSchedule",
    "ResumeSchedule",
    "TriggerSchedule",
    "RemoveSchedule",
    "Run",
    "Publish",
    "RetryJob",
    "CancelJob",
    "PauseJob",
    "ResumeJob",
    "BeginPlay",
    "RunPlayStep",
    "ReportPlay",
    "LabelJob",
    "AnnotateMembers",
    "HoldReactor",
    "SaveProgress",
    "Upload",
    "FindMissing",
    "Fetch",
    "Offer",
    "RenewOffer",
    "AwaitOffer",
    "EndOffer",
    "OpenTunnel",
    "CheckTunnel",
    "ListTunnels",
    "GetTunnel",
    "CloseTunnel",
    "ReadRecording",
  ];
  const admin = [
    ...operator,
    "LabelMembers",
    "RemoveMembers",
    "AddContext",
    "SetGroup",
    "RemoveGroup",
    "CreateApiToken",
    "CreateJoinToken",
    "ListTokens",
    "RevokeToken",
    "RemoveReactor",
    "PutModules",
    "RemoveModules",
    "AddRelease",
    "RemoveRelease",
    "CreateInstallLine",
    "CreateRunbookToken",
    "CheckRunbook",
    "AddRunbook",
    "RemoveRunbook",
    "AdoptSchedule",
    "AddNotification",
    "TestNotification",
    "RemoveNotification",
  ];
  const forRunbooks = await mesh().client.tokens.createApi({
    name: "ci",
    role: "operator",
    scope: { runbooks: ["*"] },
  });
  const ownSignIns = ["WhoAmI", "CreateLink", "ListSessions", "RevokeSession"];
  const forAutomation = ["ResolveTarget", "Carry", "CheckOwner", "HoldContents", "ReleaseHold"];
  const wholeOnly = [
    ...readsRunbooks,
    ...startsRunbooks,
    ...approves,
    "ListNotifications",
    "ListReactors",
    "ReadProgress",
    "HoldReactor",
    "SaveProgress",
  ];
  const scoped = await mesh().client.tokens.createApi({ name: "scoped", role: "admin", scope: { target: "good" } });
  const agent = [
    ...anyone,
    "Connect",
    "ServeTunnel",
    "RequestJoinToken",
    "Fetch",
    "Upload",
    "FindMissing",
    "Offer",
    "RenewOffer",
    "RenewCertificate",
  ];
  const service = [...anyone, "RenewCertificate"];
  const betweenServices = ["Authenticate", "RecordAudit", "ResolveScope"];
  const forPublisher = [
    "ResolveTarget",
    "ReportPresence",
    "Grant",
    "CheckFetch",
    "Sweep",
    "CreateJob",
    "RunJob",
    "StoreJob",
    "StoreAndWatchJob",
    "CheckPlay",
    "CheckInstall",
    "CreateTakeoverToken",
    "Carry",
    "ListOpenGrants",
    "Relay",
    "OpenSession",
    "CheckOwner",
    "RegisterTunnel",
    "ClaimTunnel",
    "LocateTunnel",
    "LocateAgent",
    "ReportTunnels",
    "AppendRecording",
    "FetchRecording",
  ];
  // The last list is what it may call only at the service's own address.
  const callers = [
    [{}, anyone, []],
    [await token("viewer"), viewer, []],
    [await token("operator"), operator, []],
    [await token("admin"), [...admin, "ReadAudit"], []],
    [{ token: scoped }, [...operator.filter((rpc) => !wholeOnly.includes(rpc)), "RemoveMembers"], []],
    [{ token: forRunbooks }, [...anyone, ...ownSignIns, ...readsRunbooks, ...startsRunbooks], []],
    [asService(mesh(), "automation"), [...service, "PublishAutomated"], [...betweenServices, ...forAutomation]],
    [asAgent(mesh(), "good"), agent, []],
    [asAgent(mesh(), "evil"), agent, []],
    [asService(mesh(), "file"), service, betweenServices],
    [asService(mesh(), "job-result"), service, [...betweenServices, "PutSegment", "GetSegment", "RemoveSegments"]],
    [
      asService(mesh(), "publisher"),
      [...service, "RelayPlayStep", "InviteAgent", "RelayTunnel"],
      [...betweenServices, ...forPublisher],
    ],
  ] as const;

  const described = Object.entries(rpcs).flatMap(([api, methods]) =>
    Object.keys(methods).map((rpc) => `${api}/${rpc}`),
  );
  const tabled = Object.entries(rpcTable).flatMap(([api, rows]) => Object.keys(rows).map((rpc) => `${api}/${rpc}`));
  expect(tabled.sort()).toEqual(described.sort());

  for (const [credentials, anywhere, directly] of callers) {
    for (const direct of [false, true]) {
      const admitted: string[] = [];
      for (const [api, service] of Object.entries(servedBy)) {
        // The publisher does not have these at all.
        if (
          !direct &&
          /^(Grant|Hold|JobStore|Owner|Person|Segment|Takeover|TunnelRegistry|Recording)Service$/.test(api)
        )
          continue;
        const channel = dial(mesh(), credentials, direct || api === "TrunkService" ? service : "publisher");
        const publisher = dial(mesh(), credentials, "publisher");
        for (const rpc of Object.keys(definitionOf(api))) {
          const isPublishersOwn = ["Offer", "AwaitOffer", "EndOffer", "CreateInstallLine"].includes(rpc);
          if (await admits(isPublishersOwn ? publisher : channel, api, rpc)) admitted.push(rpc);
        }
      }
      expect(admitted.sort()).toEqual([...anywhere, ...directly.filter((rpc) => direct || rpc === "Carry")].sort());
    }
    // HTTP has no client certificates.
    if ("identity" in credentials) continue;
    const admitted: string[] = [];
    for (const path of described) if (await admitsOverHttp(credentials, path)) admitted.push(path.split("/")[1]);
    expect(admitted.sort()).toEqual(
      anywhere.filter((rpc) => !["Upload", "Offer", "PutModules", "OpenTunnel"].includes(rpc)).sort(),
    );
  }
});

test("only the publisher and the automation service may say whom they are calling for", async () => {
  const metadata = {
    "muster-caller": JSON.stringify({ caller: { kind: "token", uid: "x", name: "x", role: "admin" } }),
  };
  const listTokens = (credentials) =>
    dial(mesh(), credentials, "context").stub("ContextService").ListTokens({}, { metadata });
  await expect(listTokens({})).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  await expect(listTokens(asAgent(mesh(), "evil"))).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  await expect(listTokens(asService(mesh(), "file"))).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  await expect(listTokens(asService(mesh(), "publisher"))).resolves.toHaveProperty("tokens");
});

test("a certificate that the CA did not sign counts for nothing", async () => {
  const { stdout } = await runToEnd(process.execPath, [
    "dist/muster.js",
    "init",
    "--host",
    "localhost",
    "--dir",
    join(mesh().root, "other"),
  ]);
  expect(stdout).toContain("made a mesh");
  const stranger = asService({ dir: join(mesh().root, "other") }, "publisher");
  await expect(
    dial(mesh(), stranger, "context").stub("ContextService").ResolveTarget({ target: "*" }),
  ).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
});

/** Takes the stream of the agent "evil", to say what a real agent would not. */
async function impersonate() {
  await mesh().agents.get("evil")?.stop();
  await mesh().untilOnline("evil", false);
  const channel = dial(mesh(), asAgent(mesh(), "evil"));
  const { send, responses } = channel.stub("AgentService").Connect();
  const next = async () => (await responses.next()).value;
  send({
    hello: {
      version: "1",
      instanceId: "i",
      journalId: "j",
      bootId: "b",
      factsJson: '{"os":"\\u001b]0;pwned\\u0007\\u009b2J"}',
    },
  });
  expect(await next()).toHaveProperty("welcome");
  const hangUp = async () => {
    await responses.return();
    await mesh().untilOnline("evil", false);
  };
  return { send, next, hangUp, files: channel.stub("FileService") };
}

test("a member sees only its own jobs, and cannot report on another's run", async () => {
  const evil = await impersonate();
  const gate = new Marker(mesh());
  const others = sh(mesh(), "good", `${gate.wait}; echo true`);
  await untilRun(mesh(), await others.id, "good", "running");
  evil.send({
    report: { jobId: await others.id, stdout: Buffer.from("false"), outcome: { status: "RUN_STATUS_FAILED" } },
  });
  expect(await evil.next()).toHaveProperty("ack");
  gate.open();
  expect(await only(others)).toMatchObject({ agent: "good", status: "succeeded", stdout: "true\n" });
  await evil.hangUp();
});

test("a member fetches only what a job of its own grants", async () => {
  const evil = await impersonate();
  const upload = (content: string) => {
    writeFileSync(join(mesh().root, content), content);
    return mesh().client.upload(join(mesh().root, content));
  };
  const [mine, secret] = [await upload("mine"), await upload("secret")];
  await only(mesh().client.run("good", "test.ping", { files: [secret] }));
  await mesh().client.run("evil", "test.ping", { files: [mine] }).id;
  const { grantId, jobId } = (await evil.next()).order;

  expect(String((await evil.files.Fetch({ grantId, sha256: mine, offset: 1 }).next()).value.data)).toBe("ine");
  await expect(evil.files.Fetch({ grantId, sha256: secret }).next()).rejects.toMatchObject({
    code: "PERMISSION_DENIED",
  });
  const good = dial(mesh(), asAgent(mesh(), "good")).stub("FileService");
  await expect(good.Fetch({ grantId, sha256: mine }).next()).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  evil.send({ report: { jobId, outcome: { status: "RUN_STATUS_SUCCEEDED" } } });
  await evil.next();
  await evil.hangUp();
});

test("whatever a member reports, its job ends and can be read", async () => {
  const evil = await impersonate();
  const succeeded = { status: "RUN_STATUS_SUCCEEDED" };
  const cases = [
    [
      { outcome: { status: "RUN_STATUS_UNREACHABLE" } },
      { status: "failed", reason: "invalid_report", error: "the agent reported a status that it may not give" },
    ],
    [{ outcome: { status: 99 } }, { status: "failed" }],
    [
      { outcome: { ...succeeded, valueJson: "{" } },
      { status: "failed", reason: "invalid_report", error: "the agent reported a value that is not JSON" },
    ],
    [{ outcome: { ...succeeded, valueJson: "[".repeat(1e5) + "]".repeat(1e5) } }, { status: "failed" }],
    [{ outcome: { ...succeeded, valueJson: `${"[".repeat(60)}1${"]".repeat(60)}` } }, { status: "succeeded" }],
    [{ outcome: { ...succeeded, valueJson: '{"__proto__":{"a":"\\ud800"},"n":1e999}' } }, { status: "succeeded" }],
    [{ startedAtMs: 2 ** 62, outcome: { ...succeeded, durationMs: Number.NaN } }, { status: "succeeded" }],
  ];
  for (const [report, expected] of cases) {
    const job = mesh().client.run("evil", "test.ping");
    evil.send({ report: { jobId: (await evil.next()).order.jobId, ...report } });
    await evil.next();
    expect(await only(job)).toMatchObject(expected);
    const run = { jobId: await job.id, member: "evil" };
    for (const [rpc, request] of Object.entries({
      GetRun: run,
      FoldResults: { jobId: run.jobId },
      ListHistory: { member: "evil" },
    })) {
      expect(await postJson(mesh().webUrl, rpc, request, bearer(asAdmin(mesh()).token)), rpc).toMatchObject({
        status: 200,
      });
    }
  }

  const listed = await Promise.all([mesh().muster("agents", "evil"), mesh().muster("agents", "evil", "--json")]);
  for (const { stdout } of listed) expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  expect(jsonLines(listed[1].stdout)[0].facts.os).toBe("\x1b]0;pwned\x07\x9b2J");

  evil.send({ factsJson: JSON.stringify({ big: "x".repeat(300_000) }) });
  await expect(evil.next()).rejects.toThrow(/the limit is 256 KiB/);
  await expect(dial(mesh(), asAdmin(mesh())).stub("ContextService").ListMembers({})).resolves.toHaveProperty(
    "members.length",
    2,
  );
});
