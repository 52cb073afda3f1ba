// One play runs over plain ssh, and over the mesh by each way that there is to a user. All must see the same.
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startAgentAs } from "../support/agent-as.ts";
import { Ansible } from "../support/ansible.ts";
import { rootTestsWanted } from "../support/as-root.ts";
import { withLoginRules } from "../support/login-rules.ts";
import { jsonLines, startMuster } from "../support/muster.ts";
import { uses } from "../support/programs.ts";
import { Sshd } from "../support/sshd.ts";
import { TestMesh } from "../support/test-mesh.ts";
import { administer, TestUser } from "../support/users.ts";

await uses("debian-ansible", "python3", "ssh", "sshd");

/** What tells of the way itself, and what only the login shell or sshd's own PAM rules add. */
const incomparable = /^(SSH_\w+|MUSTER_\w+|SUDO_COMMAND|XDG_\w+|DBUS_\w+|MOTD_SHOWN|MAIL|SHLVL|OLDPWD|_)=/;

type Seen = Record<string, { readonly rc: number | undefined; readonly lines: string[] }>;

describe.runIf(rootTestsWanted)("a play sees what it sees over plain ssh", () => {
  let mesh: TestMesh;
  let sshd: Sshd;
  let ansible: Ansible;
  let login: TestUser;
  let app: TestUser;
  let service: TestUser;
  let overSsh: Seen;
  const brief = () => `${app.name}-b`;

  function restoreAccounts(): void {
    for (const user of [login, app]) {
      administer("usermod", "-G", user.extraGroup, "-s", "/bin/bash", user.name);
      writeFileSync(user.limitsFile, `${user.name} - nofile 4321\n${user.name} - priority 5\n`);
    }
    rmSync(join(login.home, "secret"), { force: true });
    administer("sh", "-c", '! getent passwd "$0" || userdel --force "$0"', brief());
    rmSync(`/etc/sudoers.d/${brief()}`, { force: true });
    chmodSync(login.home, 0o755);
  }

  async function play(variables: object): Promise<Seen> {
    const [inventory, report] = [join(ansible.dir, "hosts.json"), join(ansible.dir, "report.json")];
    writeFileSync(inventory, JSON.stringify({ all: { hosts: { host: variables } } }));
    const names = JSON.stringify({ login: login.name, app: app.name, brief: brief(), report });
    const args = ["-i", inventory, "-e", names, resolve("test/fixtures/ansible/accounts.yml")];
    const { code, stdout, stderr } = await ansible.start("ansible-playbook", args, { ANSIBLE_PIPELINING: "1" })
      .finished;
    restoreAccounts();
    expect(code, stdout + stderr).toBe(0);
    const results: Record<string, { rc?: number; stdout_lines?: string[] }> = JSON.parse(readFileSync(report, "utf8"));
    const comparable = (name: string, line: string): boolean =>
      // sshd's PATH is compiled into it.
      line !== "" && !incomparable.test(line) && !(name.startsWith("login_") && line.startsWith("PATH="));
    return Object.fromEntries(
      Object.entries(results).map(([name, { rc, stdout_lines = [] }]) => [
        name,
        {
          rc,
          lines: stdout_lines.filter((line) => comparable(name, line)).map((line) => line.replace(/moduletmp-.*/, "")),
        },
      ]),
    );
  }

  beforeAll(async () => {
    [login, app, service] = [new TestUser(), new TestUser(), new TestUser()];
    for (const user of [login, service]) user.allowSudo("ALL");
    mesh = await TestMesh.start();
    // As under `sudo -E`: nothing of this may reach a task.
    const foreign = {
      HOME: join(mesh.root, "foreign"),
      USER: "foreign",
      SUDO_USER: "foreign",
      AGENTS_OWN: "1",
      LANG: undefined,
    };
    mkdirSync(foreign.HOME);
    const prefix = withLoginRules(join(mesh.root, "rules"));
    const startAs = (user: TestUser, id: string) =>
      startAgentAs(mesh, { uid: user.uid, gid: user.gid, prefix: [...prefix, ...user.prefix] }, id, foreign);
    await startAgentAs(mesh, { uid: 0, gid: 0, prefix }, "root", foreign);
    await startAs(service, "service");
    // Its groups are not those that the play first sees.
    administer("usermod", "-G", "", login.name);
    await startAs(login, "login");
    restoreAccounts();

    sshd = await Sshd.start(join(mesh.root, "sshd"), { installed: true, prefix });
    const { host, port, identityFile, knownHostsFile } = sshd;
    for (const [name, user] of Object.entries({ "ssh-login": login.name, "ssh-service": service.name })) {
      await mesh.client.contexts.add(name, `ssh://${user}@${host}:${port}`, {
        identityFile,
        knownHostsFile,
        gateway: "root",
      });
    }
    ansible = await Ansible.install("debian-ansible", join(mesh.root, "ansible"), mesh.dir);
    overSsh = await play({
      ansible_host: host,
      ansible_port: port,
      ansible_user: login.name,
      ansible_ssh_private_key_file: identityFile,
      ansible_ssh_args: `-F /dev/null -o ControlMaster=auto -o ControlPersist=5s -o UserKnownHostsFile=${knownHostsFile}`,
      ansible_control_path_dir: mesh.root,
    });
  }, 240_000);

  afterAll(async () => {
    await mesh?.stop();
    await sshd?.stop();
    if (app) restoreAccounts();
    for (const user of [login, app, service]) user?.remove();
  });

  test("over ssh, it sees the accounts change", () => {
    expect(overSsh).toMatchObject({
      login_before: {
        lines: expect.arrayContaining(["0077", "nice 5", "COMMENTED=bar", `EXPANDED=${login.home}/bin`]),
      },
      copied: { lines: ["600"] },
      same_user: { lines: [`${login.name} without sudo`] },
      root_before: { lines: expect.arrayContaining(["mine", "root", login.home, `SUDO_USER=${login.name}`]) },
      app_before: { lines: expect.arrayContaining([`${app.name} ${app.extraGroup}`, "4321"]) },
      root_after: { lines: expect.arrayContaining([expect.stringMatching(/^PATH=.*:\/changed$/)]) },
      app_after: { lines: expect.arrayContaining([expect.stringContaining(login.extraGroup), "3456"]) },
      login_after: {
        lines: expect.arrayContaining([expect.stringContaining(app.extraGroup), "2345", "SHELL=/bin/sh"]),
      },
      raw_shell: { lines: ["bash"] },
      deleted: { rc: 0 },
      no_home: { rc: 0, lines: ["/"] },
    });
  });

  test.each([
    ["a root agent, with remote_user", "root", true],
    ["an agent that may use sudo, with remote_user", "service", true],
    ["an agent that runs as the user", "login", false],
    ["an ssh context that logs in as the user", "ssh-login", false],
    ["an ssh context that may use sudo, with remote_user", "ssh-service", true],
  ])("on %s", async (_, member, named) => {
    const user = named && { ansible_user: login.name };
    expect(await play({ ansible_connection: "muster.mesh.agent", muster_member: member, ...user })).toEqual(overSsh);
  });

  test("--user on a root agent has the umask, priority and variables of a login", async () => {
    const script = "umask; nice; echo $COMMENTED $EXPANDED";
    const { stdout } = await startMuster(["--dir", mesh.dir, "sh", "root", "--json", "--user", login.name, script])
      .finished;
    expect(jsonLines(stdout)[0].stdout).toBe(`0077\n5\nbar ${login.home}/bin\n`);
  });
});
