import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { JsonObject, RunOptions } from "@muster/client";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Ansible, ansibleReleases } from "../support/ansible.ts";
import { rootTestsWanted } from "../support/as-root.ts";
import { Marker, only, sharedMesh } from "../support/fixtures.ts";
import { isRunning, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { Sshd } from "../support/sshd.ts";
import { administer, TestUser } from "../support/users.ts";

await uses("debian-ansible", "newest-ansible", "python3", "python3.6", "ssh", "sshd");

const mesh = sharedMesh({ agents: ["a"] });

// biome-ignore lint/suspicious/noExplicitAny: tests look into whatever was returned
const call = (name: string, kwargs: JsonObject = {}, options: RunOptions = {}, member = "a"): Promise<any> =>
  only(mesh().client.run(member, name, { kwargs, ...options }));

describe.each(ansibleReleases)("%s", (release) => {
  let ansible: Ansible;
  beforeAll(async () => {
    ansible = await Ansible.install(release, join(mesh().root, release), mesh().dir);
    cpSync(resolve("test/fixtures/ansible"), ansible.dir, { recursive: true });
    expect((await ansible.muster("ansible", "sync")).stdout).toMatch(/^stored \d\d modules from 2 collections/);
    expect(await ansible.muster("module", "add", join(ansible.dir, "library/probe.py"))).toMatchObject({
      stdout: "probe\n",
    });
  });

  test("a second sync takes effect without a restart", async () => {
    const path = join(ansible.dir, "stamped");
    await call("acme.tools.stamp", { path });
    const words = join(ansible.dir, "collections/ansible_collections/acme/base/plugins/module_utils/words.py");
    writeFileSync(words, "def shout(text):\n    return text + '!'\n");
    await ansible.muster("ansible", "sync");
    expect((await call("acme.tools.old_stamp", { path })).value).toEqual({ changed: true, extra: false });
    expect(readFileSync(path, "utf8")).toBe("hello!");
  });

  test("the secret arguments of every one of Ansible's own modules are known, and no ordinary one is among them", async () => {
    const modules = (await mesh().client.modules.list("ansible.builtin.")).filter(({ refusal }) => !refusal);
    const hides = (name: string) =>
      modules.filter(({ noLog }) => noLog?.names.includes(name) ?? true).map((each) => each.name);
    expect(["name", "state", "path"].flatMap(hides)).toEqual([]);
    expect(hides("url_password")).toEqual(expect.arrayContaining(["ansible.builtin.get_url", "ansible.builtin.uri"]));
  });

  test("nothing leaks from one run to the next, though both are forks of one parent", async () => {
    const first = await call("probe", { act: "leak" });
    expect(first.value).toMatchObject({ variable: null, patched: [false, false] });
    expect((await call("probe", { act: "leak" })).value).toEqual(first.value);
  });

  test("a crash or a timeout costs only that run, and leaves no files", async () => {
    const { parent } = (await call("probe")).value;
    expect(await call("probe", { act: "crash" })).toMatchObject({ status: "failed", exitCode: 139 });
    const marker = new Marker(mesh());
    expect((await call("probe", { act: "wait", marker: marker.path }, { timeoutMs: 3000 })).status).toBe("timed_out");
    const [pid, tmpdir = ""] = marker.lines[0]?.split(" ") ?? [];
    expect([tmpdir !== "", isRunning(Number(pid)), existsSync(tmpdir)]).toEqual([true, false, false]);
    expect((await call("probe")).value.parent).toBe(parent);
  });

  test("run_command does not wait for output once its pipes are closed", async () => {
    expect((await call("probe", { act: "race" })).value).toMatchObject({ rc: 0, waits: 0 });
  });

  test("a module outlives its agent, and runs once", async () => {
    const marker = new Marker(mesh());
    const result = call("probe", { act: "wait", marker: marker.path });
    await marker.untilLines();
    await mesh().agents.get("a")?.stop("SIGKILL");
    await mesh().startAgent("a");
    expect(marker.lines).toHaveLength(1);
    rmSync(marker.path);
    expect(await result).toMatchObject({ status: "succeeded", value: { changed: false } });
  });

  test("arguments are secret, and no_log values leave the result and a traceback", async () => {
    const result = await call("probe", { act: "chatter", secret: "s3cr3t-word" });
    expect(result.value).toMatchObject({ echo: "<********>", warnings: ["mind the gap"] });
    expect(Object.keys(result.value.by_secret)).toEqual(["********", "of ********"]);
    const crashed = await call("probe", { act: "raise", secret: "s3cr3t-word" });
    expect(crashed).toMatchObject({
      status: "failed",
      stdout: "half a thought\n",
      error: expect.stringContaining("printed no JSON"),
    });
    expect(crashed.stderr).toMatch(/^Traceback[^\n]*\n[^\n]*probe\.py.*RuntimeError: cannot log in with \*{8}/s);
    const listing = await mesh().muster("job", "list", "--json");
    expect(JSON.stringify([result, crashed, listing, mesh().logs])).not.toContain("s3cr3t-word");
  });

  test("--check and --diff show a change and make none, and the summary counts it", async () => {
    const path = join(ansible.dir, "motd");
    writeFileSync(path, "old\n");
    const args = ["run", "a", "ansible.builtin.copy", `dest=${path}`, "content=new\n", "--diff"];
    const { stdout } = await mesh().muster(...args, "--check");
    expect(stdout).toMatch(/\n {2}-old\n {2}\+new\n1 succeeded, 1 changed in /);
    expect(readFileSync(path, "utf8")).toBe("old\n");
    await mesh().muster(...args);
    expect(readFileSync(path, "utf8")).toBe("new\n");
    expect((await mesh().muster(...args)).stdout).toMatch(/\n1 succeeded in /);
  });

  test("--check runs nothing that cannot honour it", async () => {
    const marker = new Marker(mesh());
    const refused = { status: "failed", error: expect.stringContaining("cannot honour --check") };
    expect(await call("cmd.run", {}, { args: [marker.add()], check: true })).toMatchObject(refused);
    expect(await call("probe", { act: "wait", marker: marker.path }, { check: true })).toMatchObject(refused);
    expect((await call("ansible.builtin.shell", { cmd: marker.add() }, { check: true })).value.skipped).toBe(true);
    expect(marker.lines).toEqual([]);
  });

  test("`failed` sets the status", async () => {
    expect(await call("ansible.builtin.shell", {}, { args: ["echo $((6 * 7)); exit 3"] })).toMatchObject({
      status: "failed",
      value: { rc: 3, stdout: "42" },
    });
    expect((await call("ansible.builtin.ping", { date: "x" })).error).toMatch(/Unsupported parameters.*date/);
  });

  test("service chooses its back end, and drops what that does not take", async () => {
    const bin = join(ansible.dir, "systemd");
    mkdirSync(bin);
    const script = '#!/bin/sh\necho "$@" >> "$0.log"\necho LoadState=loaded; echo ActiveState=inactive\n';
    writeFileSync(join(bin, "systemctl"), script, { mode: 0o755 });
    const kwargs = { name: "app", state: "started", use: "systemd", sleep: "1" };
    const { value } = await call("ansible.builtin.service", kwargs, { env: { PATH: `${bin}:/usr/bin:/bin` } });
    expect(value).toMatchObject({ changed: true, state: "started" });
    expect(readFileSync(join(bin, "systemctl.log"), "utf8")).toContain("start app");
    expect((await call("ansible.builtin.package", { name: "x", use: "pacman" })).error).toContain(
      "install its collection",
    );
  });

  test.each([
    ["ansible.builtin.template", "use `muster push`"],
    ["ansible.builtin.fetch", "use `muster pull`"],
    ["ansible.builtin.script", "use cmd.script"],
    ["ansible.builtin.set_fact", "a playbook"],
    ["acme.tools.ceremony", "a playbook"],
    ["acme.tools.gone", "has been removed. Use acme.tools.stamp."],
    ["acme.tools.none", "muster ansible sync"],
    ["apt", "did you mean ansible.builtin.apt?"],
  ])("%s says what to use instead", async (name, advice) => {
    await expect(call(name)).rejects.toThrow(advice);
  });

  test.each(["copy", "unarchive", "uri"])("%s takes no file from a controller", async (name) => {
    expect((await call(`ansible.builtin.${name}`, { src: "/etc/hostname", dest: ansible.dir })).error).toContain(
      "muster push",
    );
  });

  test("sys.doc shows a module's options, those of fragments too", async () => {
    expect((await call("sys.doc", { name: "acme.tools.stamp" })).value).toBe(
      "acme.tools.stamp [KEY=VALUE...]\n  Writes text in capitals.\n    path (path; required)\n        The file to write.\n" +
        "    text (str; default hello)\n        What to write, such as hello.\n",
    );
    expect((await call("sys.doc", { name: "ansible.builtin.shell" })).value).toMatch(/^ {4}chdir \(path\)$/m);
    expect((await call("sys.functions")).value).toEqual(
      expect.arrayContaining(["ansible.builtin.apt", "probe", "test.ping"]),
    );
  });

  test("modules run through a context", async () => {
    const sshd = await Sshd.start(join(ansible.dir, "sshd"));
    onTestFinished(() => sshd.stop());
    // 2.14 is content with the oldest Python that a context may have.
    if (release === "debian-ansible") sshd.setProfile(`PATH=${dirname(await program("python3.6"))}:$PATH`);
    const { identityFile, knownHostsFile, user, host, port } = sshd;
    await mesh().client.contexts.add(release, `ssh://${user}@${host}:${port}`, { identityFile, knownHostsFile });
    const { value } = await call("ansible.builtin.shell", { cmd: "echo $SSH_CONNECTION" }, {}, release);
    expect(value.stdout).toContain(String(port));
    expect(
      (await call("ansible.builtin.copy", { dest: join(ansible.dir, "far"), content: "x" }, {}, release)).value.changed,
    ).toBe(true);
  });

  test.runIf(rootTestsWanted)("a user with no home gets a private temporary folder, and nothing is left", async () => {
    const { value } = await call("probe", { act: "tmpdir" }, { user: "nobody" });
    expect(value).toMatchObject({ uid: 65534, mode: 0o700 });
    await until("the folder to go", () => !existsSync(value.tmpdir));
  });

  test.runIf(rootTestsWanted)("a module leaves no process of its user, so the account can go at once", async () => {
    const user = new TestUser();
    onTestFinished(() => user.remove());
    expect((await call("probe", { act: "tmpdir" }, { user: user.name })).value.uid).toBe(user.uid);
    expect(() => administer("userdel", user.name)).not.toThrow();
  });

  test("the replacer's mark becomes an import", async () => {
    const path = join(ansible.dir, "replaced.py");
    writeFileSync(
      path,
      "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>\nm = AnsibleModule({'x': {}})\nm.exit_json(x=m.params['x'])\n",
    );
    await ansible.muster("module", "add", path);
    expect((await call("replaced", { x: "0755" })).value).toEqual({ x: "0755" });
  });

  test("a role's module brings the role's utils", async () => {
    await ansible.muster("module", "add", join(ansible.dir, "roles/base/library/double.py"));
    expect((await call("double", { number: "21" })).value).toEqual({ number: 42 });
  });
});
