import { randomBytes } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { allProcesses, signalProcess } from "../../packages/agent/src/supervisor/process-table.ts";
import { Ansible, ansibleReleases, recapOf } from "../support/ansible.ts";
import { rootTestsWanted } from "../support/as-root.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { isRunning, runToEnd, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { storedFilesWith } from "../support/stored-files.ts";
import { installSudo, TestUser } from "../support/users.ts";

await uses("debian-ansible", "newest-ansible", "python3", "ssh");

const fixtures = resolve("test/fixtures/ansible");
const mesh = sharedMesh({ agents: ["web-1", "db-1"] });

beforeAll(async () => {
  const facts = join(mesh().root, "facts.json");
  writeFileSync(facts, JSON.stringify({ motto: "{{ 6 * 7 }}" }));
  await (await mesh().startAgent("away", "--facts", facts)).stop();
  await mesh().untilOnline("away", false);
  await mesh().client.label("web-1", { role: "web", "rack.id": "a-1", environment: "prod" });
  await mesh().client.groups.set("live-ones", "web-* or db-*");
});

function commandLineOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8");
  } catch {
    return "";
  }
}

describe.each(ansibleReleases)("%s", (release) => {
  let ansible: Ansible;
  beforeAll(async () => {
    ansible = await Ansible.install(release, join(mesh().root, release), mesh().dir);
    cpSync(fixtures, ansible.dir, { recursive: true });
  });

  const play = (...args: Parameters<Ansible["play"]>) => ansible.play(...args);

  async function passes(...args: Parameters<typeof play>): Promise<string> {
    const { code, stdout, stderr } = await play(...args).finished;
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  const prints = (command: string, wanted: string, keywords: object = {}) => ({
    shell: command,
    register: "out",
    failed_when: `out.stdout != ${JSON.stringify(wanted)}`,
    ...keywords,
  });

  test.each(["mixed.yml", "site.yml"])(
    "%s gives the same recap and files as it does locally",
    async (playbook) => {
      const root = join(ansible.dir, "work");
      writeFileSync(`${root}.bin`, randomBytes(1_500_000));
      const run = async (...inventory: string[]) => {
        for (const path of [root, `${root}-web-1.j2`]) rmSync(path, { recursive: true, force: true });
        mkdirSync(root);
        const { code, stdout, stderr } = await ansible.start(
          "ansible-playbook",
          [...inventory, playbook, "-e", `root=${root}`],
          { ANSIBLE_PIPELINING: "1" },
        ).finished;
        expect(code, stdout + stderr).toBe(0);
        return { recap: recapOf(stdout), files: snapshotOf(root) };
      };
      const meshed = await run("-i", "muster.mesh.yml", "--limit", "web-1");
      expect(meshed.recap["web-1"]).toMatch(/^ok=2\d .*failed=0/);
      expect(meshed).toEqual(await run("-i", "web-1,", "-c", "local"));
    },
    240_000,
  );

  test("labels and groups give groups and variables, and facts are never templates", async () => {
    const { stdout } = await ansible.start("ansible-inventory", ["-i", "muster.mesh.yml", "--list"]).finished;
    const text = (_key: string, value: { __ansible_unsafe?: string }) => value?.__ansible_unsafe ?? value;
    const listing = JSON.parse(stdout, text);
    expect(listing).toMatchObject({
      role_web: { hosts: ["web-1"] },
      rack_id_a_1: { hosts: ["web-1"] },
      live_ones: { hosts: ["db-1", "web-1"] },
    });
    const { "web-1": web, away } = listing._meta.hostvars;
    expect(web).toMatchObject({ ansible_connection: "muster.mesh.agent", role: "web", muster_online: true });
    expect(web).not.toHaveProperty("environment");
    expect(away.muster_online).toBe(false);
    expect(await passes("away", [{ debug: { msg: "{{ muster_facts.motto }}" } }])).toContain("{{ 6 * 7 }}");
  });

  test("the inventory's file takes a target, and refuses a misspelt option", async () => {
    const hostsOf = (text: string) => {
      writeFileSync(join(ansible.dir, "some.yml"), `\ufeffplugin: muster.mesh.members\r\n\r\n${text}\r\n`);
      return ansible.start("ansible", ["-i", "some.yml", "all", "--list-hosts"]).finished;
    };
    expect((await hostsOf("target: I@role:web")).stdout).toMatch(/hosts \(1\):\s+web-1/);
    const { stdout, stderr } = await hostsOf("targets: I@role:web");
    expect(stdout).toContain("hosts (0)");
    expect(stderr.replace(/\s+/g, " ")).toContain("has no option targets");
  });

  const storing = { vars: { muster_store_steps: true } };

  test("stored steps are sensitive and named, -vvv prints their ids, and modules share a warm parent", async () => {
    const probe = (name: string) => ({ name, probe: { secret: "s3cr3t-word" }, register: name });
    const same = { assert: { that: "first.parent == second.parent" } };
    const stdout = await passes("web-1", [probe("first"), probe("second"), same], storing, "-vvv");
    const jobs = await Promise.all(
      [...stdout.matchAll(/muster job (\w+)/g)].map(([, id = ""]) => mesh().client.job(id)),
    );
    expect(jobs).toMatchObject(
      ["first", "second"].map((title) => ({ title, function: "playbook.module", sensitive: true })),
    );
    expect(mesh().logs).not.toContain("s3cr3t-word");
  });

  test("a temporary folder is made only for a file that has changed, and is never left behind", async () => {
    const [dest, folders] = [join(ansible.dir, "motd"), join(ansible.dir, "folders")];
    const copy = [{ copy: { dest, content: "hello" } }];
    const steps = async () =>
      [
        ...(await passes("web-1", copy, { vars: { ansible_remote_tmp: folders } }, "-vvv")).matchAll(
          /^<web-1> (\w+ \S+).*muster step/gm,
        ),
      ].map(([, step = ""]) => step.replace(/ansible\.modules\.| \/.*/, ""));
    expect(await steps()).toEqual(["MODULE stat", "EXEC (", "PUT", "MODULE copy", "EXEC rm"]);
    expect(await steps()).toEqual(["MODULE stat", "MODULE file"]);
    expect([readFileSync(dest, "utf8"), statSync(dest).mode & 0o111, readdirSync(folders)]).toEqual(["hello", 0, []]);

    rmSync(dest);
    const { stdout } = await play("web-1", copy, { vars: { ansible_remote_tmp: "/proc/none" } }).finished;
    expect(stdout).toMatch(/UNREACHABLE.*cannot make a temporary folder.*\/proc\/none/s);
  });

  test("neither a no_log loop's item nor a small fetched file is stored in the clear", async () => {
    const path = join(ansible.dir, "key");
    writeFileSync(path, "s3cr3t-key");
    const task = { name: "get {{ item }}", fetch: { src: path, dest: `${path}.got`, flat: true } };
    await passes("db-1", [{ ...task, loop: ["s3cr3t-item"], no_log: true }], storing);
    expect(readFileSync(`${path}.got`, "utf8")).toBe("s3cr3t-key");
    const { stdout } = await mesh().muster("job", "list", "--json");
    expect(jsonLines(stdout)[0]).toMatchObject({ title: "fetch", function: "file.read" });
  });

  test("nor are large files and arguments, either way", async () => {
    const [src, dest] = [join(ansible.dir, "large"), join(ansible.dir, "large.put")];
    const word = randomBytes(8).toString("hex");
    writeFileSync(src, word.repeat(100_000));
    await passes("db-1", [
      { copy: { src, dest } },
      { fetch: { src: dest, dest: `${src}.got`, flat: true } },
      { command: { cmd: "wc -c", stdin: word.repeat(50_000) }, register: "out", failed_when: "out.stdout != '800001'" },
    ]);
    expect(readFileSync(`${src}.got`, "utf8")).toBe(readFileSync(src, "utf8"));
    const { stdout: large } = await runToEnd("find", [join(mesh().dir, "file"), "-size", "1600000c"]);
    expect([large, await storedFilesWith(mesh(), word)]).toEqual([expect.stringContaining("contents"), []]);
  });

  test("a remote_user that does not exist is UNREACHABLE, and a become_user fails", async () => {
    const absent = "muster-absent";
    const login = await play("web-1", [{ ping: {} }], { remote_user: absent }).finished;
    expect(login.stdout).toMatch(/UNREACHABLE.*there is no such user/);
    const become = await play("web-1", [{ ping: {} }], { become: true, become_user: absent }).finished;
    expect(recapOf(become.stdout)["web-1"]).toContain("unreachable=0 failed=1");
  });

  test("reset_connection ends what is kept warm, and leaves no failed job", async () => {
    const stdout = await passes("web-1", [{ ping: {} }, { meta: "reset_connection" }], storing, "-vvv");
    const [, id = ""] = /RESET \(muster job (\w+)/.exec(stdout) ?? [];
    expect(await mesh().client.runs(id)).toEqual([{ agent: "web-1", status: "succeeded" }]);
    const probe = (register: string) => ({ probe: {}, register });
    const differs = { assert: { that: "first.parent != second.parent" } };
    await passes("web-1", [probe("first"), { meta: "reset_connection" }, probe("second"), differs]);
  });

  test("a context that is lost under a task is UNREACHABLE", async () => {
    // The shell's parents are the module, the warm parent and the context.
    const up = (pid: string) => `$(awk '/^PPid/ { print $2 }' /proc/${pid}/status)`;
    const shell = `context=${up(up("$PPID"))}; grep -q muster /proc/$context/cmdline && kill -9 $context; sleep 5`;
    expect((await play("db-1", [{ shell }]).finished).stdout).toMatch(/UNREACHABLE.*interrupted/);
  });

  test("delegate_to runs on the other member", async () => {
    const where = (member: string, keywords = {}) => prints("echo $MUSTER_MEMBER_ID", member, keywords);
    const looped = {
      ...where(""),
      delegate_to: "{{ item }}",
      loop: ["db-1", "web-1"],
      failed_when: "out.stdout != item",
    };
    expect(await passes("web-1", [where("web-1"), where("db-1", { delegate_to: "db-1" }), looped])).toContain("ok=3");
  });

  test("what the plugin does not recognise runs the ordinary way", async () => {
    const wrapper = join(ansible.dir, "wrapper");
    writeFileSync(wrapper, '#!/bin/sh\nWRAPPED=yes exec /usr/bin/python3 "$@"\n', { mode: 0o755 });
    const tasks = [
      prints("echo $WRAPPED", "yes", { vars: { ansible_python_interpreter: wrapper } }),
      prints("echo copied", "copied", { vars: { muster_pipelining: false } }),
      {
        ping: {},
        vars: { ansible_python_interpreter: "/absent/python3" },
        register: "out",
        failed_when: "out.rc != 127",
      },
    ];
    expect(await passes("web-1", tasks, {}, "-vvv")).toMatch(/EXEC \S+wrapper \(muster step/);
  });

  test("a member that is away is UNREACHABLE, and the others go on", async () => {
    const { code, stdout } = await play("away,web-1", [{ ping: {} }]).finished;
    expect(stdout).toMatch(/\[away\]: UNREACHABLE.*not connected/);
    expect(recapOf(stdout)).toEqual({
      away: expect.stringContaining("unreachable=1"),
      "web-1": expect.stringMatching(/^ok=1/),
    });
    expect(code).toBe(4);
  });

  const endless = (started: Marker) => ({ shell: `${started.add("$$")}; ${new Marker(mesh()).wait}` });

  test("Ctrl-C stops what is running", async () => {
    const started = new Marker(mesh());
    const playbook = play("web-1", [endless(started)]);
    const [pid] = await started.untilLines();
    // The playbook leads a group of its own, as it would in a terminal.
    if (playbook.pid > 1) process.kill(-playbook.pid, "SIGINT");
    expect((await playbook.finished).code).not.toBe(0);
    await until("the command to end", () => !isRunning(Number(pid)));
  });

  test("a task's timeout stops what is running", async () => {
    const started = new Marker(mesh());
    // On a busy machine a short timeout can pass before the command has started, which would show nothing.
    for (let timeout = 2; started.lines.length === 0; timeout *= 2) {
      const { stdout } = await play("web-1", [{ ping: {} }, { ...endless(started), timeout }]).finished;
      expect(stdout).toMatch(/expected time frame|[Tt]imed out/);
    }
    await until("the command to end", () => !started.lines.some((pid) => isRunning(Number(pid))));
  });

  test.each([
    ["job", storing],
    ["step", {}],
  ])("a helper that is killed leaves no %s running", async (work, keywords) => {
    const started = new Marker(mesh());
    const playbook = play("web-1", [endless(started)], keywords, "-vvv");
    const [pid] = await started.untilLines();
    await playbook.prints(new RegExp(`MODULE \\S+ \\(muster ${work}`));
    const helper = allProcesses().find(({ pid }) => commandLineOf(pid).includes(`helper\0${ansible.dir}/`));
    if (helper) signalProcess(helper, "SIGKILL");
    expect((await playbook.finished).stdout).toMatch(
      new RegExp(`UNREACHABLE.*helper has gone, and the ${work} [\\w ]+ was cancelled`, "s"),
    );
    await until("the command to end", () => !isRunning(Number(pid)));
  });

  test("one helper serves a playbook, and goes when it is idle", async () => {
    const folder = join(ansible.dir, `muster-helper-${process.getuid?.()}`);
    const sockets = () => readdirSync(folder).filter((name) => name !== "lock");
    await passes("live_ones", [prints(`ls ${folder} | grep -vc lock`, "1")]);
    await until("the helper to go", () => sockets().length === 0);
  });

  test("without credentials, the error says where they were looked for", async () => {
    const args = ["-i", "web-1,", "-c", "muster.mesh.agent", "all", "-m", "ping"];
    const { stdout } = await ansible.start("ansible", args, { MUSTER_DIR: join(ansible.dir, "none") }).finished;
    expect(stdout).toMatch(/UNREACHABLE.*there is no \S+none\/client.json/s);
  });

  test("`muster ansible path` names the collection, and keeps the user's own", async () => {
    const [ours = "", ...others] = (await ansible.muster("ansible", "path")).stdout.trim().split(delimiter);
    expect(existsSync(join(ours, "ansible_collections/muster/mesh/galaxy.yml"))).toBe(true);
    expect(others).toEqual([join(ansible.dir, "collections")]);
  });

  test.runIf(rootTestsWanted)("become works with sudo, with su and with a password", async () => {
    installSudo();
    const [login, other] = [new TestUser(), new TestUser()];
    onTestFinished(() => [login, other].forEach((user) => void user.remove()));
    login.allowSudoWith("pass word");
    const asLogin = (password: string) => ({ remote_user: login.name, vars: { ansible_become_password: password } });
    other.allowSudoOf("/bin/sh");
    const source = join(other.home, "copied");
    await passes("web-1", [
      prints("id -un", login.name, { remote_user: login.name }),
      prints("echo $(id -un) $A", `${other.name} b`, {
        become: true,
        become_user: other.name,
        environment: { A: "b" },
      }),
      { copy: { dest: source, content: "mine" }, become: true, become_user: other.name },
      prints("id -un", other.name, { become: true, become_user: other.name, become_method: "su" }),
      prints("id -un", other.name, { become: true, become_user: other.name, become_flags: "-H -S -n -E" }),
      prints("id -un", "root", { become: true, remote_user: other.name }),
      prints("id -un", "root", { become: true, ...asLogin("pass word") }),
    ]);
    expect(readFileSync(source, "utf8")).toBe("mine");
    const withoutPassword = await play("web-1", [{ ping: {}, become: true, remote_user: login.name }]).finished;
    expect(withoutPassword.stdout).toMatch(/FAILED.*a password is required/s);
    const refused = await play("web-1", [{ ping: {}, become: true, ...asLogin("wrong") }]).finished;
    expect(refused.stdout).toContain("Incorrect become password");
  });
});
