import { chmodSync, chownSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { basename, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import type { Hop } from "../../packages/agent/src/contexts/hop.ts";
import { readRecord } from "../../packages/agent/src/supervisor/process-record.ts";
import { signalProcess } from "../../packages/agent/src/supervisor/process-table.ts";
import { rootTestsWanted } from "../support/as-root.ts";
import { Gateway, never, sshHop } from "../support/contexts.ts";
import { copyOf, shellLine, withEditedFiles, withLoginRules } from "../support/login-rules.ts";
import { isRunning, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { Sshd } from "../support/sshd.ts";
import { administer, TestUser } from "../support/users.ts";

await uses("python3", "ssh", "sshd");

const userHop = (user: string, python?: string): Hop => ({ method: "user", name: user, user, python });

test("being the user already takes no sudo, and still gives a clean environment", async () => {
  const gateway = new Gateway();
  vi.stubEnv("AGENTS_OWN", "1");
  const { username } = userInfo();
  expect(await gateway.sh([userHop(username)], 'echo "$USER$AGENTS_OWN"')).toMatchObject({ stdout: `${username}\n` });
});

test("an unknown user is a clear error", async () => {
  await expect(new Gateway().pool.lease([userHop("no-such-user")], never)).rejects.toThrow(
    "cannot open hop 1 of 1, no-such-user (user no-such-user): there is no such user",
  );
});

test.each([
  ["sudo-rs: interactive authentication is required", "sudo wants a password"],
  ["sudo: I'm sorry app. I'm afraid I can't do that", "sudo does not allow it"],
  ["Sorry, user app may not run sudo on web-1.", "sudo does not allow it"],
])("knows what sudo-rs means by: %s", async (refusal, meaning) => {
  const gateway = new Gateway();
  const python = gateway.addProgram("refused", `echo "${refusal}" >&2; exit 1`);
  await expect(gateway.pool.lease([userHop("app", python)], never)).rejects.toThrow(`${meaning} (${refusal})`);
});

describe.runIf(rootTestsWanted)("another user", () => {
  let caller: TestUser;
  let target: TestUser;
  let callersPython: string;
  beforeAll(() => {
    [caller, target] = [new TestUser(), new TestUser()];
    caller.allowSudo(target.name);
    // A hop that starts with this Python starts as the caller, as it would from an agent that is not root.
    callersPython = join(caller.home, "python");
    const asCaller = `setpriv --reuid=${caller.uid} --regid=${caller.gid} --init-groups`;
    const script = `#!/bin/sh\n[ $(id -u) = 0 ] && exec ${asCaller} /usr/bin/python3 "$@"\nexec /usr/bin/python3 "$@"\n`;
    writeFileSync(callersPython, script, { mode: 0o755 });
  });
  afterAll(() => {
    for (const user of [caller, target]) user?.remove();
  });

  const whoAmI = 'id -G; echo $USER $LOGNAME $HOME $PWD "$AGENTS_OWN$SUDO_USER"; echo e >/dev/stderr; exit 42';
  const targetsAnswer = (throughSudo: boolean) => ({
    code: 42,
    stdout: `${target.gid} ${target.extraGid}\n${target.name} ${target.name} ${target.home} ${target.home} ${throughSudo ? caller.name : ""}\n`,
    stderr: "e\n",
  });

  describe.each(["directly", "through sudo"])("%s", (how) => {
    const hops = () => [userHop(target.name, how === "directly" ? undefined : callersPython)];

    test("has that user's groups, name and home, and owns what it writes", async () => {
      const gateway = new Gateway();
      vi.stubEnv("AGENTS_OWN", "1");
      expect(await gateway.sh(hops(), whoAmI)).toMatchObject(targetsAnswer(how !== "directly"));
      const { host } = await gateway.begin(hops());
      await host.write("~/note", []);
      expect(statSync(join(target.home, "note"))).toMatchObject({ uid: target.uid, gid: target.gid });
      await expect(host.list(gateway.dir)).rejects.toThrow(`cannot list ${gateway.dir}: permission denied`);
    });

    test("has that user's limits, and starts in / if the home cannot be entered", async () => {
      writeFileSync(target.limitsFile, `${target.name} - nofile 4321\n`);
      chmodSync(target.home, 0);
      onTestFinished(() => chmodSync(target.home, 0o755));
      const gateway = new Gateway();
      expect(await gateway.sh(hops(), "ulimit -n; pwd")).toMatchObject({ code: 0, stdout: "4321\n/\n" });
      expect((await gateway.sh(hops(), "true", { cwd: "~" }).catch((error) => ({ error }))).error).toMatch(
        /cannot start in \S+: permission denied$/,
      );
    });

    test("leaves no process, so the account can be changed at once", async () => {
      const gateway = new Gateway();
      for (const home of ["/nowhere", target.home]) {
        await gateway.sh(hops(), "true");
        administer("usermod", "--home", home, target.name);
        expect((await gateway.sh(hops(), "echo $HOME")).stdout).toBe(`${home}\n`);
      }
    });

    test("is stopped on request and by its timeout, and shows its secrets on no command line or disk", async () => {
      const gateway = new Gateway();
      const secret = `secret-${Math.random()}`;
      const run = await gateway.begin(hops(), { env: { SECRET: secret } });
      const exit = run.sh("(setsid sleep 60 & echo $!); sleep 60 & echo $$ $!; wait");
      const pids = await run.pids(3);
      const files = [
        ...readdirSync("/proc").map((pid) => `/proc/${pid}/cmdline`),
        ...readdirSync(run.watcher.dir).map((name) => join(run.watcher.dir, name)),
      ];
      expect(files.filter((path) => holds(path, secret))).toEqual([]);
      run.stop.abort();
      expect(await exit).toMatchObject({ stopped: "request" });
      expect(pids.filter(isRunning)).toEqual([]);

      const late = await gateway.sh(hops(), "echo $$; exec sleep 60", { timeoutMs: 700 });
      expect([late.stopped, isRunning(Number(late.stdout))]).toEqual(["timeout", false]);
    });

    test("outlives the agent, with its scratch files, which go when it ends", async () => {
      const gateway = new Gateway();
      const run = await gateway.begin(hops());
      const [kept, gate] = [await run.host.scratch("kept"), await run.host.scratch("gate")];
      await run.host.write(kept, [Buffer.from("still here")]);
      void run.sh(`echo $$; until [ -e ${gate} ] || [ ! -e ${kept} ]; do sleep 0.05; done; cat ${kept}; exit 5`);
      await run.pids();
      await run.leased.release();
      gateway.pool.close();
      gateway.supervisors.close();

      const adopted = gateway.newSupervisors().adopt(run.watcher);
      writeFileSync(gate, "");
      expect(await adopted).toMatchObject({ code: 5 });
      expect(run.output()).toMatch(/still here$/);
      expect(existsSync(dirname(kept))).toBe(false);
    });

    test.each(["supervisor", "context"])("does not outlive its %s", async (victim) => {
      const run = await new Gateway().begin(hops());
      const exit = run.sh(`echo $$; ${victim === "context" ? "kill -9 $PPID;" : ""} exec sleep 60`);
      if (victim === "supervisor") {
        await run.pids();
        const record = await until("the record", () => readRecord(run.watcher.dir));
        signalProcess(record.supervisor, "SIGKILL");
      }
      expect((await exit).error).toMatch(/^interrupted: /);
      expect(isRunning(Number(run.output()))).toBe(false);
    });
  });

  /** A hop whose Python starts under these words. */
  function hopUnder(gateway: Gateway, prefix: readonly string[], user = target.name): Hop {
    const python = join(caller.home, `python-${basename(gateway.dir)}`);
    const script = `[ $(id -u) != 0 ] || exec ${shellLine(prefix)} /usr/bin/python3 "$@"\nexec /usr/bin/python3 "$@"`;
    writeFileSync(python, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    return userHop(user, python);
  }

  test("of PAM's rules, those that shape a process run as their conditions say, and no others", async () => {
    const gateway = new Gateway();
    const mark = join(gateway.dir, "mark");
    const rules = [
      `session optional pam_exec.so /usr/bin/touch ${mark}`,
      "session optional pam_umask.so umask=0027",
      `session [success=1 default=ignore] pam_succeed_if.so quiet user = ${target.name}`,
      "session optional pam_umask.so umask=0000",
    ];
    const prefix = withEditedFiles(gateway.dir, {
      "/etc/pam.d/common-session": (text) => `${text}${rules.join("\n")}\n`,
      "/etc/pam.d/common-auth": (text) => `${text}auth optional pam_group.so\n`,
      "/etc/security/group.conf": () => `*;*;${target.name};Al0000-2400;${caller.extraGroup}\n`,
    });
    const { stdout } = await gateway.sh([hopUnder(gateway, prefix)], "umask; id -Gn");
    expect(stdout.split(/\s/)).toEqual(expect.arrayContaining(["0027", target.extraGroup, caller.extraGroup]));
    expect(existsSync(mark)).toBe(false);
  });

  test("a context that is kept warm is opened afresh once the umask for logins has changed", async () => {
    const gateway = new Gateway();
    const hops = [hopUnder(gateway, withLoginRules(gateway.dir), "root")];
    expect((await gateway.sh(hops, "umask")).stdout).toBe("0077\n");
    writeFileSync(copyOf("/etc/login.defs", gateway.dir), "UMASK 027\n");
    expect((await gateway.sh(hops, "umask")).stdout).toBe("0027\n");
  });

  test("where PAM cannot be called, it still has the user's limits and the plain variables", async () => {
    const gateway = new Gateway();
    writeFileSync(target.limitsFile, `${target.name} - nofile 4321\n`);
    const ctypes = administer("/usr/bin/python3", "-c", "import ctypes; print(ctypes.__file__)").trim();
    const prefix = withEditedFiles(gateway.dir, {
      [ctypes]: () => "raise ImportError\n",
      "/etc/environment": () => 'export QUOTED="a b"\nCOMMENTED=bar # comment\n',
    });
    const { stdout } = await gateway.sh([hopUnder(gateway, prefix)], 'ulimit -n; echo "$QUOTED,$COMMENTED"');
    expect(stdout).toBe("4321\na b,bar\n");
  });

  test("a limit on processes that leaves no room for threads is named", async () => {
    const user = new TestUser();
    onTestFinished(() => user.remove());
    const runUnder = (most: number) => {
      writeFileSync(user.limitsFile, `${user.name} - nproc ${most}\n`);
      return new Gateway().sh([userHop(user.name)], "id -un | cat").catch((error) => ({ error: error.message }));
    };
    expect(await runUnder(32)).toMatchObject({ code: 0, stdout: `${user.name}\n` });
    expect((await runUnder(6)).error).toContain("threads count towards the user's nproc limit of 6");
  });

  test("says that sudo wants a password", async () => {
    await expect(new Gateway().pool.lease([userHop("nobody", callersPython)], never)).rejects.toThrow(
      "(user nobody): sudo wants a password",
    );
  });

  test("root is kept warm, but only for as long as sudo would let the caller be root", async () => {
    const gateway = new Gateway();
    const user = new TestUser();
    onTestFinished(() => user.remove());
    user.allowSudo("root");
    const hops = [{ ...userHop("root"), by: "sudo", login: user.name } as Hop];
    // Other tests change accounts too, and each change opens it afresh.
    await until(
      "two runs to share a context",
      async () => new Set([await gateway.pidOf(hops), await gateway.pidOf(hops)]).size === 1,
    );
    administer("usermod", "--home", "/nowhere", user.name);
    expect((await gateway.sh(hops, "pwd; echo $SUDO_USER")).stdout).toBe(`/\n${user.name}\n`);
    user.forbidSudo();
    await expect(gateway.pool.lease(hops, never)).rejects.toThrow("sudo wants a password");
  });

  test("an ssh context logs in again once its user's groups have changed, and its runs go on meanwhile", async () => {
    const gateway = new Gateway();
    const user = new TestUser();
    const sshd = await Sshd.start(join(gateway.dir, "sshd"), { installed: true });
    onTestFinished(() => sshd.stop().then(() => user.remove()));
    chmodSync(gateway.dir, 0o755);
    const hops = [sshHop(sshd, { user: user.name })];
    const underWay = await gateway.begin(hops);
    administer("usermod", "--groups", target.extraGroup, user.name);
    expect((await gateway.sh(hops, "id -G")).stdout).toBe(`${user.gid} ${target.extraGid}\n`);
    await underWay.sh("id -G");
    expect(underWay.output()).toBe(`${user.gid} ${user.extraGid}\n`);
  });

  test("works at the end of a chain", async () => {
    const gateway = new Gateway();
    const sshd = await Sshd.start(join(gateway.dir, "sshd"));
    onTestFinished(() => sshd.stop());
    for (const python of [undefined, callersPython]) {
      expect(await gateway.sh([sshHop(sshd, { python }), userHop(target.name)], whoAmI)).toMatchObject(
        targetsAnswer(python !== undefined),
      );
    }
  });

  test("needs no home, and no access to root's Python", async () => {
    const gateway = new Gateway();
    gateway.addProgram("python3", 'exec /usr/bin/python3 "$@"');
    const run = await gateway.begin([userHop("nobody")]);
    const script = await run.host.scratch("script");
    await run.host.write(script, [Buffer.from(`pwd; cd ${dirname(script)}; mkdir -p a/b; chmod 0 a`)]);
    expect(await run.host.spawn(["sh", script])).toMatchObject({ code: 0 });
    await run.leased.release();
    expect([run.output(), existsSync(dirname(script))]).toEqual(["/\n", false]);
  });

  test("a file that root replaces keeps its owner and mode", async () => {
    const path = join(target.home, "owned");
    writeFileSync(path, "old");
    chownSync(path, target.uid, target.extraGid);
    chmodSync(path, 0o4750);
    await (await new Gateway().begin([userHop("root")])).host.write(path, [Buffer.from("new")]);
    expect(statSync(path)).toMatchObject({ uid: target.uid, gid: target.extraGid, mode: 0o104750 });
  });
});

function holds(path: string, text: string): boolean {
  try {
    return readFileSync(path).includes(text);
  } catch {
    return false;
  }
}
