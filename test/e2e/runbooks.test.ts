// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are runbooks
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { addRunbook, clientAs, untilExecution } from "../support/automation.ts";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { jsonLines, musterPath, startMuster } from "../support/muster.ts";
import { cleanEnv, runToEnd } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["lb-1", "web-1", "web-2"], web: true });
const add = (runbook: object) => addRunbook(mesh(), { target: "web-*", ...runbook });
const run = (name: string, options = {}) => mesh().client.runbooks.run(name, options);
const at = (name: string) => join(mesh().root, name);
const denied = { code: "PERMISSION_DENIED" };
const failsOn = (member: string, fixed: Marker) => `[ $MUSTER_MEMBER_ID != ${member} ] || [ -e ${fixed.path} ]`;

beforeAll(() => mesh().client.label("web-*", { role: "web", port: "80" }));

describe("the command", () => {
  test("checks a file with no mesh, however it was saved", async () => {
    const check = (text: string | Buffer) => {
      writeFileSync(at("checked.yml"), text);
      return startMuster(["--dir", at("no-mesh"), "runbook", "check", at("checked.yml")]).finished;
    };
    const good = "\uFEFFname: good\r\n\r\ntarget: N@web\r\nsteps:\r\n  - sh: a\r\n";
    expect(await check(Buffer.from(good, "utf16le"))).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("valid"),
    });
    expect(await check(`${good}    retyr: {}`)).toMatchObject({
      code: 2,
      stderr: `muster: ${at("checked.yml")}, line 6: there is no key "retyr" here: did you mean retry?\n`,
    });
  });

  test("prints a plan, a line for each step on each member, and how to go on; and resumes from the failure", async () => {
    const [ran, fixed] = [new Marker(mesh()), new Marker(mesh())];
    const delegated = (verb: string) => ({ on: "lb-1", sh: ran.add(`${verb} $FOR`), env: { FOR: "${{ member.id }}" } });
    const name = await add({
      parameters: { version: { type: "number", required: true } },
      rollout: { batch: 1 },
      steps: [
        { id: "first", sh: ran.add("first $MUSTER_MEMBER_ID") },
        { id: "drain", ...delegated("drain"), undo: delegated("enable") },
        { id: "install", sh: `echo $PARAM_VERSION; ${failsOn("web-1", fixed)}`, retry: { times: 1, every: "10ms" } },
      ],
    });
    const plan = await mesh().muster("runbook", "run", name, "version=1.10", "--dry-run");
    expect(plan.stdout).toMatch(/2 members: web-\[1-2\].*drain on lb-1.*for web-2: .*FOR=web-2/s);
    expect(ran.lines).toEqual([]);

    const { code, stdout, stderr } = await mesh().muster("runbook", "run", name, "version=1.10", "--json");
    const [{ execution }] = jsonLines(stdout);
    expect(jsonLines(stdout)).toMatchObject([
      { step: "first", agent: "web-1", status: "succeeded", exitCode: 0 },
      { step: "drain", agent: "web-1", on: "lb-1" },
      { step: "install", status: "failed", reason: "exit_code", attempt: 2, stdout: "1.10\n" },
      { step: "drain", agent: "web-1", undo: true, status: "succeeded" },
      ...["first", "drain", "install"].map((step) => ({
        step,
        agent: "web-2",
        status: "skipped",
        reason: "rollout_stopped",
      })),
    ]);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`muster execution resume ${execution}`)]);
    expect((await mesh().muster("execution", "show", execution.slice(0, 8))).stdout).toMatch(
      /web-1 +ok +undone +failed/,
    );
    await expect(mesh().client.retry(jsonLines(stdout)[2].job).id).rejects.toThrow(
      `a step of the execution ${execution}`,
    );

    fixed.open();
    expect(await mesh().muster("execution", "resume", execution)).toMatchObject({ code: 0 });
    expect(await mesh().muster("execution", "watch", execution)).toMatchObject({ code: 0 });
    expect(ran.lines).toEqual([
      "first web-1",
      "drain web-1",
      "enable web-1",
      "drain web-1",
      "first web-2",
      "drain web-2",
    ]);
    const [shown] = jsonLines((await mesh().muster("execution", "show", execution, "--json")).stdout);
    expect(shown).toMatchObject({ state: "succeeded", resumes: 1, parameters: { version: "1.10" } });
  });

  test("shows members by steps in a terminal, and nothing that a member wrote steers it", async () => {
    const name = await add({
      steps: [
        { id: "nap", sh: "sleep 0.5; printf '\\033]0;pwned\\007'" },
        { id: "never", sh: "false", when: "false" },
      ],
    });
    const line = `stty cols 80 rows 24; ${process.execPath} ${musterPath} --dir ${mesh().dir} runbook run ${name}`;
    const { stdout } = await runToEnd("script", ["-qec", line, "/dev/null"], { env: cleanEnv({ TERM: "xterm" }) });
    expect(stdout).not.toContain("\x1b]0;");
    // biome-ignore lint/suspicious/noControlCharactersInRegex: these are the colours
    expect(stdout.replace(/\x1b\[\d+m/g, "")).toMatch(
      /web-\[1-2\] \(2\) +running +\..*web-\[1-2\] \(2\) +ok +skipped/s,
    );
  });

  test("cancels on Ctrl-C", async () => {
    const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
    const command = mesh().spawn("runbook", "run", await add({ steps: [{ sh: `${started.add()}; ${gate.wait}` }] }));
    await started.untilLines(2);
    command.signal("SIGINT");
    expect(await command.finished).toMatchObject({ code: 1, stdout: expect.stringContaining("cancelled") });
  });
});

describe("an execution", () => {
  test("lets each member go at its own pace, until a stage ends", async () => {
    const [ran, gate] = [new Marker(mesh()), new Marker(mesh())];
    const stages = [
      { target: "web-*", steps: [{ sh: `[ $MUSTER_MEMBER_ID = web-1 ] || ${gate.wait}` }, { sh: ran.add() }] },
      { target: "lb-1", steps: [{ sh: ran.add() }] },
    ];
    const handle = run(await addRunbook(mesh(), { stages }));
    await untilExecution(mesh(), await handle.id, ({ counts }) => counts.succeeded === 1);
    expect(ran.lines).toEqual(["web-1"]);
    gate.open();
    expect(await handle.finished()).toMatchObject({ state: "succeeded" });
    expect(ran.lines).toEqual(["web-1", "web-2", "lb-1"]);
  });

  test("passes parameters, labels, facts and output on as data", async () => {
    const hostile = `$(touch ${at("pwned")}) \`id\` '"; \${{ member.id }} {{ 7*7 }}\n*`;
    const words = [
      "${{ params.text }}",
      "${{ steps.echo.stdout }}",
      "${{ member.labels.port }}",
      "${{ member.facts.kernel }}",
    ];
    const name = await add({
      parameters: { text: {} },
      steps: [
        { id: "echo", sh: 'printf %s "$PARAM_TEXT"' },
        { id: "ping", run: "test.ping" },
        { exec: ["printf", "%s|", ...words], when: "steps.ping.value && steps.echo.exitCode == 0" },
      ],
    });
    const results = await run(name, { parameters: { text: hostile }, limit: "web-1 or lb-1" }).results();
    expect(results.map(({ stdout }) => stdout)).toEqual([hostile, undefined, `${hostile}|${hostile}|80|Linux|`]);
    expect(existsSync(at("pwned"))).toBe(false);
  });

  test("keeps its version, its files and its members, whatever is added or labelled later", async () => {
    const gate = new Marker(mesh());
    mkdirSync(at("site"));
    const define = (content: string) => {
      writeFileSync(at("site/index"), content);
      return add({
        name: "site",
        target: "I@role:web",
        steps: [{ sh: gate.wait }, { push: { from: "site", to: at("${{ member.id }}-site") } }],
      });
    };
    const handle = run(await define("one"));
    await handle.id;
    await Promise.all([define("two"), mesh().client.label("lb-1", { role: "web" })]);
    expect(await mesh().client.runbooks.get("site")).toMatchObject({ version: 2 });
    await mesh().client.runbooks.remove("site");
    gate.open();
    expect(await handle.finished()).toMatchObject({ version: 1, state: "succeeded", counts: { total: 2, changed: 2 } });
    expect(readFileSync(at("web-2-site/index"), "utf8")).toBe("one");
    await mesh().client.label("lb-1", { role: null });
  });

  test("with check runs what can be checked, and changes nothing", async () => {
    writeFileSync(at("motd"), "hello");
    const steps = [
      { sh: `touch ${at("checked")}` },
      { push: { from: "motd", to: at("checked") } },
      { run: "test.sleep", args: ["0"] },
    ];
    const results = await run(await add({ steps }), { check: true, limit: "web-1" }).results();
    expect(results).toMatchObject([
      { status: "skipped", reason: "check_unsupported" },
      { value: { changed: true } },
      {},
    ]);
    expect(existsSync(at("checked"))).toBe(false);
  });

  test.each([
    [{ target: "I@rol:web" }, {}, 'no member has the label "rol" (did you mean "role"?)'],
    [{ target: "L@web-1,web-3" }, {}, "there is no member web-3"],
    [{ target: "web-* and not wbe-1" }, {}, "there is no member wbe-1"],
    [{}, { limit: "web-1 or web-3" }, "there is no member web-3"],
    [{ steps: [{ exec: ["echo", "${{ member.labels.nope }}"] }] }, {}, "on web-1, the step step_1 would fail"],
    [{}, { check: true }, "none of the runbook's steps can be checked"],
    [{ target: "db-*" }, {}, "matches no member"],
    [{}, { limit: "lb-1" }, "matches none of the runbook's members"],
    [{}, { limit: "" }, "the limit is empty"],
    [{ steps: [{ sh: "true", undo: { run: "test.pign" } }] }, {}, "calls test.pign, which the mesh does not have"],
    [{ steps: [{ on: "lb-2", sh: "true" }] }, {}, "there is no member lb-2"],
    [{ target: "G@kernel:Linux", parameters: { key: { type: "secret" } } }, { parameters: { key: "k" } }, "can forge"],
  ])("is refused for %j %j", async (runbook, options, problem) => {
    await expect(run(await add({ steps: [{ sh: "true" }], ...runbook }), options).id).rejects.toThrow(problem);
  });

  test("fails the member whose job is refused or whose expression has no value", async () => {
    const steps = [
      { sh: "true", env: { LONG: "x".repeat(130 * 1024) }, when: "member.id == 'web-1'" },
      { exec: ["echo", "${{ steps.step_1.value.nope }}"] },
    ];
    const failures = (await run(await add({ steps })).results()).filter(({ status }) => status === "failed");
    expect(failures.sort((a, b) => a.agent.localeCompare(b.agent))).toMatchObject([
      { reason: "job_refused", error: expect.stringContaining("LONG") },
      { reason: "expression_failed", error: expect.stringContaining("nope") },
    ]);
    expect(failures.filter(({ job }) => job)).toEqual([]);
  });

  test("runs once for one request id, and is not started from a plan that has changed", async () => {
    const ran = new Marker(mesh());
    const name = await add({ steps: [{ sh: ran.add() }] });
    const automation = dial(mesh(), asAdmin(mesh())).stub("AutomationService");
    const { fingerprint } = await automation.PlanExecution({ call: { name } });
    const [first, second] = await Promise.all([1, 2].map(() => run(name, { requestId: "once" }).finished()));
    expect([first.id, ran.lines.length]).toEqual([second.id, 2]);
    await expect(run(name, { requestId: "once", check: true }).id).rejects.toMatchObject({ code: "ALREADY_EXISTS" });
    await add({ name, steps: [{ sh: "true" }] });
    await expect(automation.StartExecution({ call: { name }, fingerprint })).rejects.toMatchObject({ code: "ABORTED" });
  });

  test("starts nothing while it is paused, and undoes at a cancellation only if asked to", async () => {
    const { executions } = mesh().client;
    for (const undo of [false, true]) {
      const [ran, gate] = [new Marker(mesh()), new Marker(mesh())];
      const steps = [
        { sh: `${ran.add("a")}; ${gate.wait}`, undo: { sh: ran.add("undo") } },
        { sh: `${ran.add("b")}; sleep 600` },
        { sh: ran.add("c") },
      ];
      const handle = run(await add({ target: "web-1", steps }));
      const id = await handle.id;
      await ran.untilLines(1);
      await executions.pause(id);
      gate.open();
      await untilExecution(mesh(), id, ({ steps }) => steps[0].status === "succeeded");
      expect(await executions.get(id)).toMatchObject({ state: "paused", steps: [{}] });
      await executions.resume(id);
      await ran.untilLines(2);
      await executions.cancel(id, { undo });
      expect((await handle.results()).slice(1, 3)).toMatchObject([{ status: "cancelled" }, { status: "skipped" }]);
      expect([(await handle.finished()).state, ran.lines]).toEqual([
        "cancelled",
        ["a", "b", ...(undo ? ["undo"] : [])],
      ]);
      await expect(executions.resume(id)).rejects.toMatchObject({ code: "FAILED_PRECONDITION" });
    }
  });

  test("shows a secret to nobody, and its output only to whoever gave it", async () => {
    const secret = "hunter2-of-the-deploy";
    const [ann, bob] = await Promise.all(["ann", "bob"].map((name) => clientAs(mesh(), { name, role: "operator" })));
    const name = await add({
      target: "web-1",
      parameters: { key: { type: "secret" } },
      steps: [
        { id: "echo", sh: "echo $PARAM_KEY" },
        { exec: ["echo", "${{ params.key }}", "${{ steps.echo.stdout }}"] },
        { exec: ["echo", "${{ member.labels[params.key + steps.echo.status] }}"] },
      ],
    });
    const handle = ann.runbooks.run(name, { parameters: { key: secret } });
    expect((await handle.results())[0].stdout).toBe(`${secret}\n`);
    const id = await handle.id;
    const { client } = mesh();
    const { jobs } = await client.jobs({ labels: { "muster/execution": id } });
    const audit = [];
    for await (const entry of client.audit()) audit.push(entry);
    const seen = [
      await client.executions.get(id),
      await client.executions.watch(id).results(),
      await ann.runbooks.plan(name, { parameters: { key: secret } }),
      await Promise.all(jobs.flatMap((job) => [job, ann.spec(job.id), client.watch(job.id).results()])),
      audit,
    ];
    expect(jobs).toMatchObject([{ sensitive: true }, { sensitive: true }]);
    expect(JSON.stringify(seen) + mesh().logs).not.toContain(secret);
    expect((await runToEnd("grep", ["-rl", secret, at("redis")])).code).toBe(1);
    await expect(bob.executions.resume(id)).rejects.toMatchObject(denied);
  });

  test("shows why a reboot's command failed, and keeps the secret that it got", async () => {
    const steps = [{ reboot: { command: "echo $PARAM_KEY; exit 1" } }];
    const name = await add({ target: "web-1", parameters: { key: { type: "secret" } }, steps });
    const [result] = await run(name, { parameters: { key: "hunter2-of-the-reboot" } }).results();
    expect(result).toMatchObject({ status: "failed", exitCode: 1, stdout: "hunter2-of-the-reboot\n" });
    expect(await mesh().client.job(result.job)).toMatchObject({ sensitive: true });
    expect((await runToEnd("grep", ["-rl", "hunter2-of-the-reboot", at("redis")])).code).toBe(1);
  });

  test("is refused with two limits, of which one would be ignored", async () => {
    expect(await mesh().muster("runbook", "run", "any", "--limit", "web-1", "--limit", "web-2")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--limit is given twice"),
    });
  });
});

test("executions are listed newest first, in pages", async () => {
  const { executions } = mesh().client;
  const all = (await executions.list({ limit: 1000 })).executions.map(({ id }) => id);
  const first = await executions.list({ limit: 3 });
  const rest = await executions.list({ limit: 1000, page: first.next });
  expect([...first.executions, ...rest.executions].map(({ id }) => id)).toEqual(all);
  expect((await executions.list({ runbook: "site" })).executions).toHaveLength(1);
});
