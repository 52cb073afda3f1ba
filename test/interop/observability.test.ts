import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { addRunbook } from "../support/automation.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { jsonLines, musterPath, startMuster } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv, Process, runToEnd, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { outsideCertificate } from "../support/servers.ts";

await uses("faketime", "promtool", "zsh");

const spans = [];
const protobufs: Buffer[] = [];
const collector = createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray());
  if (request.headers["content-type"] === "application/x-protobuf") protobufs.push(body);
  else {
    for (const { resource, scopeSpans } of JSON.parse(String(body)).resourceSpans) {
      const service = resource.attributes.find(({ key }) => key === "service.name").value.stringValue;
      spans.push(...scopeSpans.flatMap((scope) => scope.spans).map((span) => ({ ...span, service })));
    }
  }
  response.end();
});
await once(collector.listen(0, "127.0.0.1"), "listening");
afterAll(() => void collector.close());

const tracing = {
  OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}`,
  OTEL_BSP_SCHEDULE_DELAY: "100",
};
const metricsAddress = `127.0.0.1:${await freePort()}`;
const mesh = sharedMesh({
  agents: ["web-1"],
  serve: ["--metrics-listen", metricsAddress],
  env: { ...tracing, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" },
});

const [traceId, callerId] = ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"];
const traceparent = `00-${traceId}-${callerId}-01`;

test("one trace runs from the caller through the services and the agent into the command", async () => {
  const args = ["--dir", mesh().dir, "sh", "web-1", "--json", "printf $TRACEPARENT"];
  const [{ stdout }] = jsonLines(
    (await startMuster(args, { env: cleanEnv({ TRACEPARENT: traceparent }) }).finished).stdout,
  );
  const ancestry = (id: string): string[] => {
    const span = spans.find((each) => each.traceId === traceId && each.spanId === id);
    return id === callerId ? [] : [...ancestry(span.parentSpanId), `${span.service} ${span.name.replace(/.*\//, "")}`];
  };
  expect(await until("the spans", () => ancestry(stdout.split("-")[2]))).toEqual([
    "muster-publisher Run",
    "muster-job-result RunJob",
    "muster-agent exec.cmd.run",
  ]);
});

test("an agent sends protobuf by default, and one without tracing still passes the context on", async () => {
  mesh().env = tracing;
  await mesh().startAgent("proto");
  mesh().env = {};
  await mesh().startAgent("plain", "--metrics-listen", `127.0.0.1:${agentPort}`);
  for (const { stdout } of await sh(mesh(), "L@proto,plain", "printf $TRACEPARENT", { traceparent }).results())
    expect(stdout).toContain(traceId);
  await until("the span", () =>
    protobufs.some((body) => body.includes("exec.cmd.run") && body.includes(Buffer.from(traceId, "hex"))),
  );
});

test("a call's span has the attributes of the conventions, and a caller's mistake is no error of the server's", async () => {
  await mesh()
    .client.job("0".repeat(20))
    .catch(() => {});
  const { attributes, status } = await until("the span", () => spans.find(({ name }) => name.endsWith("/GetJob")));
  expect([status.code, Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue]))]).toEqual([
    0,
    {
      "rpc.system.name": "grpc",
      "rpc.method": "muster.v1.JobResultService/GetJob",
      "rpc.response.status_code": "NOT_FOUND",
    },
  ]);
});

describe("an agent's exporters", () => {
  async function runWith(id: string, env: NodeJS.ProcessEnv) {
    mesh().env = { OTEL_BSP_SCHEDULE_DELAY: "100", ...env };
    const agent = await mesh().startAgent(id);
    mesh().env = {};
    onTestFinished(async () => void (await agent.stop()));
    return { agent, result: await only(sh(mesh(), id, "printenv OTEL_TRACES_SAMPLER", { traceparent })) };
  }

  test("may be gRPC and the console at once, and one that is unknown is only warned of", async () => {
    const received: string[] = [];
    const server = new Server();
    const same = (bytes: Buffer) => bytes;
    const path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
    const onExport = ({ metadata, request }, reply) => {
      received.push(`${metadata.get("team")} ${request}`);
      reply(null, Buffer.alloc(0));
    };
    server.register(path, onExport, same, same, "unary");
    const port = await promisify(server.bindAsync.bind(server))("127.0.0.1:0", ServerCredentials.createInsecure());
    onTestFinished(() => server.forceShutdown());

    const { agent, result } = await runWith("grpc", {
      OTEL_TRACES_EXPORTER: "otlp, Console,zipkin",
      OTEL_EXPORTER_OTLP_PROTOCOL: "grpc",
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`,
      OTEL_EXPORTER_OTLP_HEADERS: "team=ops",
      OTEL_EXPORTER_OTLP_COMPRESSION: "GZIP",
      OTEL_TRACES_SAMPLER: "ALWAYS_ON",
    });
    await until("the span", () => received.some((each) => /^ops .*exec\.cmd\.run/s.test(each)));
    await agent.prints(/name: 'exec.cmd.run'/);
    expect(jsonLines(agent.stderr).filter(({ level }) => level === "warn")).toMatchObject([
      { msg: expect.stringContaining("zipkin") },
    ]);
    expect(result.stdout).toBe("ALWAYS_ON\n");
  });

  test("that cannot work are logged, and runs go on", async () => {
    const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${await freePort()}` };
    const refused = await runWith("refused", { ...endpoint, OTEL_EXPORTER_OTLP_TIMEOUT: "500" });
    await refused.agent.prints(/OpenTelemetry: .*ECONNREFUSED/);
    const headers = { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc", OTEL_EXPORTER_OTLP_HEADERS: "key=secret%0A" };
    const malformed = await runWith("malformed", { ...endpoint, ...headers });
    await malformed.agent.prints(/its headers are malformed/);
    expect(malformed.agent.stderr).not.toContain("secret");
    for (const { result } of [refused, malformed]) expect(result.exitCode).toBe(1);
  });
});

const agentPort = await freePort();

test("promtool accepts the metrics and the rules, and no caller can make labels without bound", async () => {
  await Promise.all(Array.from({ length: 110 }, (_, i) => only(mesh().client.run("plain", `made.up${i}`))));
  await mesh().agents.get("proto")?.stop();
  await mesh().untilOnline("proto", false);
  await until("a run to be held", async () => {
    const id = await mesh().client.run("proto", "test.ping", { waitOnlineMs: 600_000, requestId: "held" }).id;
    return (await mesh().client.runs(id))[0].status === "held";
  });
  const [services, agent] = await Promise.all(
    [metricsAddress, `127.0.0.1:${agentPort}`].map(async (at) => (await fetch(`http://${at}/metrics`)).text()),
  );
  const promtool = await program("promtool");
  for (const input of [services, agent]) execFileSync(promtool, ["check", "metrics"], { input });
  execFileSync(promtool, ["check", "rules", "deploy/alerts.yml"]);

  expect(services.split("\n")).toEqual(
    expect.arrayContaining([
      'muster_run_duration_seconds_count{function="cmd.run",status="succeeded"} 4',
      'muster_runs_total{function="other",status="failed"} 11',
      "muster_members_online 2",
      "muster_runs_waiting 1",
      "muster_jobs_unmoved 0",
      expect.stringMatching(/^muster_rpc_duration_seconds_count\{service="context",rpc="ResolveTarget",code="OK"\}/),
    ]),
  );
  expect(agent).toContain('muster_agent_run_duration_seconds_count{function="cmd.run",status="succeeded"} 1');
  for (const [name] of readFileSync("deploy/alerts.yml", "utf8").matchAll(/muster_\w+/g))
    expect(services).toContain(`\n${name}`);
});

test("an execution's steps are part of the trace of whoever started it", async () => {
  const name = await addRunbook(mesh(), { target: "web-1", steps: [{ run: "test.ping" }] });
  const own = traceId.replace("0af", "1bf");
  const env = cleanEnv({ TRACEPARENT: traceparent.replace(traceId, own) });
  await startMuster(["--dir", mesh().dir, "runbook", "run", name], { env }).finished;
  const names = () => spans.filter((span) => span.traceId === own).map((span) => `${span.service} ${span.name}`);
  await until("the step's span", () => names().includes("muster-agent exec.test.ping"));
  expect(names()).toContain("muster-automation muster.v1.AutomationService/StartExecution");
});

describe("completion", () => {
  const setUp = () => {
    const bin = join(mesh().root, "bin");
    if (mkdirSync(bin, { recursive: true })) symlinkSync(musterPath, join(bin, "muster"));
    return cleanEnv({ PATH: `${bin}:${process.env.PATH}`, MUSTER_DIR: mesh().dir, HOME: mesh().root });
  };

  test.each([
    ["muster job ret", "retry"],
    ["muster run --timeout 5s 'we", "web-1"],
    ["muster run web-1 test.p", "test.ping"],
    ["muster token create api --role ", "admin operator viewer"],
    ["muster sh web-1 --sens", "--sensitive"],
  ])("in bash, %j", async (line, wanted) => {
    const script =
      'source <(muster completion bash); COMP_LINE=$0 COMP_POINT=$(printf %s "$0" | wc -c) _muster; echo "$(printf "%s " "$' +
      '{COMPREPLY[@]}")"';
    expect((await runToEnd("bash", ["-c", script, line], { env: setUp() })).stdout.trim()).toBe(wanted);
  });

  test("in zsh, at a terminal", async () => {
    const zsh = await program("zsh");
    writeFileSync(
      join(mesh().root, ".zshrc"),
      "autoload -U compinit; compinit -u; source <(muster completion zsh); PS1='ready> '",
    );
    const terminal = mesh().track(
      new Process("script", ["-qfec", `${zsh} -i`, "/dev/null"], { env: { ...setUp(), TERM: "xterm" }, stdio: "pipe" }),
    );
    await terminal.prints(/ready> /);
    terminal.child.stdin?.write("muster run we\ttest.p\t\nexit\n");
    expect((await terminal.finished).stdout).toMatch(/web-1.*: .*succeeded/);
  });
});

describe("status", () => {
  async function failures(env: NodeJS.ProcessEnv = {}): Promise<string[]> {
    const { code, stdout } = await startMuster(["--dir", mesh().dir, "status", "--json"], { env: cleanEnv(env) })
      .finished;
    const failed = jsonLines(stdout)
      .filter(({ ok }) => !ok)
      .map(({ part }) => part);
    expect(code).toBe(failed.length > 0 ? 3 : 0);
    return failed;
  }

  test("names the step at which a connection fails", async () => {
    expect(await failures()).toEqual([]);
    // No resolver is asked about a name with an empty label.
    expect(await failures({ MUSTER_SERVER: "no..name" })).toEqual(["name"]);
    expect(await failures({ MUSTER_SERVER: `127.0.0.1:${await freePort()}` })).toEqual(["TCP"]);
    expect(await failures({ MUSTER_CA: (await outsideCertificate(mesh())).ca })).toEqual(["certificate"]);
    expect(await failures({ MUSTER_TOKEN: "wrong" })).toEqual(["token"]);
    const library = join(
      await program("faketime"),
      "../root/usr/lib",
      process.arch === "x64" ? "x86_64-linux-gnu" : "aarch64-linux-gnu",
      "faketime/libfaketime.so.1",
    );
    expect(await failures({ LD_PRELOAD: library, FAKETIME: "-3d", FAKETIME_DONT_FAKE_MONOTONIC: "1" })).toEqual([
      "clock",
    ]);
  });

  test("shows that Redis is down, and who needs it", async () => {
    await mesh().redis.process.stop("SIGKILL");
    await until("every part to know", async () => (await failures()).includes("file/context/redis"));
    expect(await failures()).toEqual(expect.arrayContaining(["publisher", "context/redis", "job-result"]));
  });
});
