import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, type Job } from "@muster/client";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Ansible, ansibleReleases } from "../support/ansible.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { until } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("debian-ansible", "newest-ansible", "python3");

const mesh = sharedMesh({ agents: ["a", "b"] });

const newest = async (limit: number): Promise<Job[]> => (await mesh().client.jobs({ topLevel: true, limit })).jobs;

async function recordOf(id: string, client = mesh().client) {
  const results = await client.watch(id).results();
  return Object.fromEntries(results.map(({ agent, status, reason, tasks }) => [agent, { status, reason, tasks }]));
}

describe.each(ansibleReleases)("%s", (release) => {
  let ansible: Ansible;
  beforeAll(async () => {
    ansible = await Ansible.install(release, join(mesh().root, release), mesh().dir);
  });

  function playbook(plays: object[], inventory = "muster.mesh.yml", env = {}) {
    writeFileSync(
      join(ansible.dir, "site.yml"),
      JSON.stringify(plays.map((play) => ({ gather_facts: false, ...play }))),
    );
    return ansible.start("ansible-playbook", ["-i", inventory, "site.yml"], env);
  }

  test("each play is one record, with every task as Ansible judged it, and messages for some readers", async () => {
    const tasks = [
      { name: "tolerated", raw: "exit 1", failed_when: false, changed_when: false },
      { name: "on {{ inventory_hostname }}", command: "true", when: "inventory_hostname == 'a'" },
      { name: "hidden {{ secret }}", fail: { msg: "{{ secret }}" }, no_log: true, ignore_errors: true },
      { block: [{ name: "tried", fail: { msg: "{{ item }}" }, loop: ["one", "two"] }], rescue: [{ debug: {} }] },
      { name: "breaks", shell: "echo no-such-unit >&2; [ {{ inventory_hostname }} = a ]" },
    ];
    const { code, stdout, stderr } = await playbook([
      { name: "first", hosts: "all", serial: "100%", vars: { secret: "hunter22", muster_store_steps: true }, tasks },
      { name: "here", hosts: "localhost", tasks: [{ debug: {} }] },
      { name: "second", hosts: "all", tasks: [{ debug: {} }] },
    ]).finished;
    expect([code, stderr], stdout).toEqual([2, expect.not.stringContaining("muster")]);

    const [second, first] = await newest(2);
    expect([first, second]).toMatchObject([
      {
        play: true,
        title: "first",
        preview: "site.yml",
        target: "all",
        counts: { succeeded: 1, failed: 1 },
        changed: 1,
      },
      { title: "second", state: "succeeded", counts: { total: 1 } },
    ]);
    const { a, b } = await recordOf(first.id);
    expect(a.tasks.map(({ outcome }) => outcome)).toEqual(["ok", "changed", "ignored", "rescued", "ok", "changed"]);
    expect(b).toEqual({
      status: "failed",
      reason: "task_failed",
      tasks: [
        { name: "tolerated", action: "raw", outcome: "ok" },
        { name: expect.stringMatching(/^on /), action: "command", outcome: "skipped" },
        { name: "hidden {{ secret }}", action: "fail", outcome: "ignored" },
        { name: "tried", action: "fail", outcome: "rescued", message: expect.stringMatching(/one\ntwo$/) },
        { name: "debug", action: "debug", outcome: "ok" },
        { name: "breaks", action: "shell", outcome: "failed", message: expect.stringContaining("no-such-unit") },
      ],
    });
    expect((await mesh().muster("job", "show", first.id, "--status", "failed")).stdout).toMatch(
      /^first: play site.yml on all, by admin.*\nb: failed.*\n {2}ok: tolerated\n.*failed: breaks\n.*no-such-unit/s,
    );
    for (const secret of ["hunter22", "no-such-unit"]) expect(mesh().redis.appendOnlyText()).not.toContain(secret);

    const token = await mesh().client.tokens.createApi({ name: release, role: "operator" });
    const other = await connect({ server: mesh().address, ca: join(mesh().dir, "ca.pem"), token });
    onTestFinished(() => other.close());
    expect((await recordOf(first.id, other)).b.tasks).toEqual(b.tasks.map(({ message: _, ...task }) => task));

    const steps = jsonLines((await mesh().muster("job", "list", "--parent", first.id.slice(0, 8), "--json")).stdout);
    expect(steps.map(({ title }) => title).sort()).toEqual(["breaks", "breaks", "on a", "tolerated", "tolerated"]);
    for (const listing of [
      ["job", "list"],
      ["history", "b"],
    ]) {
      const table = (await mesh().muster(...listing)).stdout;
      expect([table.includes(first.id), table.includes("playbook.")]).toEqual([true, false]);
    }
  });

  test("with an inventory of one's own, a rollout that stops shows who was left out and who is no member", async () => {
    writeFileSync(join(ansible.dir, "hosts"), "ghost\none muster_member=a\ntwo ansible_host=b\n");
    const play = {
      hosts: "all",
      serial: 2,
      connection: "muster.mesh.agent",
      tasks: [{ raw: "false" }],
    };
    await playbook([play], "hosts", { ANSIBLE_CALLBACKS_ENABLED: "muster.mesh.plays" }).finished;
    expect(await recordOf((await newest(1))[0].id)).toMatchObject({
      a: { status: "failed" },
      ghost: { status: "unreachable", tasks: [{ message: expect.stringContaining("no member ghost") }] },
      b: { status: "skipped", reason: "play_ended" },
    });
  });

  const failsOnA = { fail: {}, when: "inventory_hostname == 'a'" };
  test.each([
    ["a missing file", {}, { include_tasks: "absent.yml" }, "failed"],
    ["a missing role", {}, { include_role: { name: "absent" } }, "failed"],
    ["run_once", {}, { fail: {}, run_once: true }, "failed"],
    ["any_errors_fatal", { any_errors_fatal: true }, failsOnA, "failed"],
    ["max_fail_percentage", { max_fail_percentage: 10 }, failsOnA, "failed"],
    ["a rescue", {}, { block: [failsOnA], rescue: [{ debug: {} }] }, "succeeded"],
    ["end_host", {}, { meta: "end_host" }, "succeeded"],
  ])("after %s, the record and Ansible agree on every host", async (_, keywords, task, status) => {
    const play = { hosts: "all", ...keywords, tasks: [{ debug: {} }, task, { debug: {} }] };
    const { code, stdout } = await playbook([play]).finished;
    const record = await recordOf((await newest(1))[0].id);
    expect([code === 0, record], stdout).toMatchObject([status === "succeeded", { a: { status }, b: { status } }]);
  });

  test("a play shows its tasks while it runs, and ends as interrupted when Ansible is stopped", async () => {
    const gate = new Marker(mesh());
    const running = playbook([
      { name: release, hosts: "a", tasks: [{ name: "early", debug: {} }, { raw: gate.wait }] },
    ]);
    const { id } = await until("the record", async () => (await newest(1)).find(({ title }) => title === release));
    await until("its task", async () =>
      (await mesh().muster("job", "show", id)).stdout.includes("a: running\n  ok: early"),
    );
    for (const verb of ["cancel", "retry"]) {
      expect(await mesh().muster("job", verb, id)).toMatchObject({
        code: 3,
        stderr: expect.stringContaining("a play"),
      });
    }
    await running.stop("SIGINT");
    expect(await recordOf(id)).toMatchObject({ a: { status: "failed", reason: "interrupted" } });
  });
});
