import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Ansible, ansibleReleases } from "../support/ansible.ts";
import { rootTestsWanted } from "../support/as-root.ts";
import { only, sharedMesh } from "../support/fixtures.ts";
import { type ModuleCase, moduleCases } from "../support/module-cases.ts";
import { program, uses } from "../support/programs.ts";
import { snapshotOf } from "../support/snapshot.ts";
import { installSudo } from "../support/users.ts";

await uses("debian-ansible", "git", "newest-ansible", "python3", "ssh", "sshd");

const mesh = sharedMesh({ agents: ["a"] });

/** Times, inodes and temporary names, and then what Ansible's controller adds or takes away. */
const incomparable = new Set([
  ..."start end delta elapsed date atime mtime ctime inode version src cache_update_time".split(" "),
  ..."stdout_lines stderr_lines failed exception invocation warnings deprecations diff".split(" "),
]);

function comparable(result: object, { keys }: ModuleCase): unknown {
  const whole = { changed: false, ...result };
  const chosen = Object.entries(whole).filter(([key]) => keys?.includes(key) ?? true);
  return JSON.parse(
    JSON.stringify(Object.fromEntries(chosen), (key, value) => (incomparable.has(key) ? undefined : value)),
  );
}

async function serve(): Promise<string> {
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    response.setHeader("content-type", "application/json").end(body.length > 0 ? body : '{"hello": 1}');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/file`;
}

const prepare = `mkdir -p repo bin && echo text > repo/file && tar -cf archive.tar repo && cd repo
git init -q && git add file && git -c user.name=test -c user.email=test@example.invalid commit -qm one
printf '#!/bin/sh\\nexit 1\\n' > ../bin/crontab && chmod +x ../bin/crontab`;

test.each(ansibleReleases)(
  "%s: modules answer and act as they do under `ansible -c local`",
  async (release) => {
    const ansible = await Ansible.install(release, join(mesh().root, release), mesh().dir);
    cpSync(resolve("test/fixtures/ansible/collections"), join(ansible.dir, "collections"), { recursive: true });
    expect((await ansible.muster("ansible", "sync")).code).toBe(0);

    const [dir, given] = [join(ansible.dir, "work"), join(ansible.dir, "given")];
    // cron wants to find a crontab, and with cron_file never calls it.
    const tools = [
      join(given, "bin"),
      dirname(await program("git")),
      join(dirname(await program("sshd")), "root/usr/bin"),
    ];
    const env = { PATH: [...tools, process.env.PATH].join(":"), no_proxy: "127.0.0.1", LC_ALL: "C.UTF-8" };
    mkdirSync(given);
    execFileSync("sh", ["-ec", prepare], { cwd: given, env });
    // It has the binding to apt.
    const python = await program("debian-ansible");
    // Or another test might do so between the two readings of the packages.
    if (rootTestsWanted) installSudo();
    const account = rootTestsWanted ? `muster-t${randomBytes(4).toString("hex")}` : undefined;
    const cases = moduleCases({ dir, given, url: await serve(), account });
    expect(new Set(cases.map(({ module }) => module)).size).toBeGreaterThan(rootTestsWanted ? 30 : 28);
    const nameOf = ({ module }: ModuleCase) => (module.includes(".") ? module : `ansible.builtin.${module}`);
    const effects = () =>
      Object.entries(snapshotOf(dir))
        .filter(([path]) => !path.includes("/.git/"))
        .sort();

    mkdirSync(dir);
    const tasks = cases.map((each, i) => ({
      [nameOf(each)]: each.args,
      check_mode: each.check ?? false,
      register: `r${i}`,
      ignore_errors: true,
    }));
    const all = `{{ [${cases.map((_, i) => `r${i}`)}] | to_json }}`;
    const save = { copy: { dest: join(given, "results.json"), content: all } };
    const vars = { ansible_python_interpreter: python };
    writeFileSync(
      join(given, "all.yml"),
      JSON.stringify([{ hosts: "all", gather_facts: false, vars, environment: env, tasks: [...tasks, save] }]),
    );
    const played = await ansible.start("ansible-playbook", ["-i", "a,", "-c", "local", join(given, "all.yml")], {
      ANSIBLE_PIPELINING: "1",
    }).finished;
    expect(played.code, played.stdout + played.stderr).toBe(0);
    const wanted = JSON.parse(readFileSync(join(given, "results.json"), "utf8"));
    const wantedEffects = effects();

    rmSync(dir, { recursive: true });
    mkdirSync(dir);
    for (const [i, each] of cases.entries()) {
      const options = { kwargs: each.args, check: each.check, env: { ...env, ANSIBLE_PYTHON_INTERPRETER: python } };
      const { status, value, error } = await only(mesh().client.run("a", nameOf(each), options));
      const label = `${each.module} ${JSON.stringify(each.args)}: ${error}`;
      expect.soft([status === "failed", wanted[i].failed], label).toEqual([each.fails ?? false, each.fails ?? false]);
      expect.soft(comparable(value as object, each), label).toEqual(comparable(wanted[i], each));
    }
    expect(effects()).toEqual(wantedEffects);
    expect(wantedEffects.length).toBeGreaterThan(12);
  },
  300_000,
);
