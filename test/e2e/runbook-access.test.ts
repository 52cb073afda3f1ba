// Who may start a runbook, and who must agree first.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addRunbook, clientAs } from "../support/automation.ts";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, sh, sharedMesh } from "../support/fixtures.ts";

const mesh = sharedMesh({ agents: ["web-1", "web-2"], web: true });
const add = (runbook: object) => addRunbook(mesh(), { target: "web-*", ...runbook });
const run = (name: string) => mesh().client.runbooks.run(name);
const denied = { code: "PERMISSION_DENIED" };

describe("a runbook token", () => {
  test("starts its runbooks, sees its own executions, and can do nothing else", async () => {
    await add({ name: "deploy-shop", steps: [{ id: "greet", sh: "echo hello" }] });
    const forbidden = await add({ steps: [{ sh: "true" }] });
    const others = await run("deploy-shop").results();
    const ci = await clientAs(mesh(), { name: "ci", role: "operator", scope: { runbooks: ["deploy-*"] } });
    const handle = ci.runbooks.run("deploy-shop", { limit: "web-1" });
    expect(await handle.results()).toMatchObject([{ stdout: "hello\n" }]);
    const id = await handle.id;
    expect((await ci.runbooks.list()).map(({ name }) => name)).toEqual(["deploy-shop"]);
    expect((await ci.executions.list()).executions).toMatchObject([{ id }]);
    await expect(ci.runbooks.run(forbidden).id).rejects.toMatchObject(denied);
    await expect(ci.run("*", "test.ping").id).rejects.toMatchObject(denied);
    await expect(ci.runbooks.plan("deploy-shop", { limit: "G@kernel:Linux" })).rejects.toMatchObject(denied);
    for (const verb of ["get", "cancel", "resume"]) {
      await expect(ci.executions[verb](others[0].execution)).rejects.toMatchObject({ code: "NOT_FOUND" });
    }
    const automation = dial(mesh(), { token: await tokenOf("ci-2") }).stub("AutomationService");
    const { execution } = await automation.StartExecution({ call: { name: "deploy-shop" } });
    for (const jobId of [others[0].job, await sh(mesh(), "web-1", "echo private").id]) {
      await expect(automation.WatchStep({ executionId: execution.id, jobId }).next()).rejects.toMatchObject({
        code: "NOT_FOUND",
      });
    }

    const entries = [];
    for await (const entry of mesh().client.audit({ who: "ci" })) entries.push(entry);
    for (const action of ["StartExecution", "Publish"]) {
      const details = expect.objectContaining({ runbook: "deploy-shop", execution: id });
      expect(entries).toContainEqual(expect.objectContaining({ who: "token ci", action, details }));
    }
  });

  const tokenOf = (name: string) =>
    mesh().client.tokens.createApi({ name, role: "operator", scope: { runbooks: ["deploy-*"] } });

  test("has the operator's role and no other scope, and is made by its own RPC alone", async () => {
    const { tokens } = mesh().client;
    await expect(tokens.createApi({ name: "x", role: "admin", scope: { runbooks: ["*"] } })).rejects.toThrow(
      "role operator",
    );
    await expect(
      tokens.createApi({ name: "x", role: "operator", scope: { runbooks: ["*"], target: "a" } }),
    ).rejects.toThrow("no other scope");
    await expect(tokens.createApi({ name: "x", role: "operator", scope: { runbooks: [] } })).rejects.toThrow(
      "at least one",
    );
    const request = { name: "x", role: "ROLE_OPERATOR", scope: { runbooks: ["*"] } };
    await expect(dial(mesh(), asAdmin(mesh())).stub("ContextService").CreateApiToken(request)).rejects.toThrow(
      "CreateRunbookToken",
    );
  });
});

describe("approvals", () => {
  test("come from other people, each once, and a resumption needs its own", async () => {
    const [ran, fixed] = [new Marker(mesh()), new Marker(mesh())];
    const [cat, dan] = await Promise.all(["cat", "dan"].map((name) => clientAs(mesh(), { name, role: "operator" })));
    const name = await add({
      target: "web-1",
      approvals: 2,
      steps: [{ sh: `${ran.add()}; [ -e ${fixed.path} ]` }],
    });
    const id = await run(name).id;
    const { executions, sessions } = mesh().client;
    const link = new URL(await sessions.createLink()).hash.replace("#link=", "");
    const { secret: token } = await dial(mesh(), {}).stub("SessionService").SignIn({ link });
    await expect(executions.approve(id)).rejects.toMatchObject(denied);
    await expect(
      dial(mesh(), { token }).stub("AutomationService").ApproveExecution({ executionId: id }),
    ).rejects.toMatchObject(denied);
    await expect(executions.resume(id)).rejects.toThrow("awaiting approval");
    await cat.executions.approve(id);
    expect(await cat.executions.approve(id)).toMatchObject({
      state: "awaiting_approval",
      approval: { approvedBy: ["cat"] },
    });
    expect(await dan.executions.get(id)).toMatchObject({ plan: { stages: [{ members: ["web-1"] }] }, steps: [] });
    expect(ran.lines).toEqual([]);
    await dan.executions.approve(id);
    expect(await executions.watch(id).finished()).toMatchObject({ state: "failed" });

    fixed.open();
    expect(await executions.resume(id)).toMatchObject({ state: "awaiting_approval", approval: { approvedBy: [] } });
    expect(await cat.executions.reject(id, "not now")).toMatchObject({
      state: "failed",
      approval: { reason: "not now" },
    });
    await cat.executions.resume(id);
    await expect(cat.executions.approve(id)).rejects.toMatchObject(denied);
    expect(ran.lines).toHaveLength(1);
    await Promise.all([executions.approve(id), dan.executions.approve(id)]);
    expect(await executions.watch(id).finished()).toMatchObject({ state: "succeeded", resumes: 1 });
  });

  test("a refusal ends the waiting command with its reason", async () => {
    const eve = await clientAs(mesh(), { name: "eve", role: "operator" });
    const approved = join(mesh().root, "approved");
    const name = await add({ approvals: 1, steps: [{ sh: `touch ${approved}` }] });
    const command = mesh().spawn("runbook", "run", name);
    await command.prints(/muster execution approve/);
    const { executions } = await eve.executions.list({ state: "awaiting_approval" });
    await eve.executions.reject(executions[0].id, "not during the sale");
    expect(await command.finished).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("rejected by eve: not during the sale"),
    });
    await expect(eve.executions.approve(executions[0].id)).rejects.toThrow("its state is rejected");
    expect(existsSync(approved)).toBe(false);
  });
});
