// The short form of test/interop/playbooks.long.test.ts and test/interop/modules.long.test.ts, with Debian's Ansible
// alone.
import { mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Ansible, recapOf } from "../support/ansible.ts";
import { only, sharedMesh } from "../support/fixtures.ts";
import { uses } from "../support/programs.ts";
import { contentPath } from "../support/stored-files.ts";

await uses("debian-ansible", "python3", "ssh");

const mesh = sharedMesh({ agents: ["a"] });

let ansible: Ansible;
beforeAll(async () => {
  ansible = await Ansible.install("debian-ansible", join(mesh().root, "ansible"), mesh().dir);
  writeModule("old");
});

/** Writes a collection's module. Every version has the same size and the same time. */
function writeModule(word: string): void {
  const folder = join(ansible.dir, "collections/ansible_collections/acme/one/plugins/modules");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "say.sh"), `#!/bin/sh\necho '{"word": "${word}"}'\n`);
  utimesSync(join(folder, "say.sh"), 1, 1);
}

test("a playbook runs a module, copies a file and fetches it", async () => {
  const [dest, fetched] = [join(ansible.dir, "motd"), join(ansible.dir, "fetched")];
  const tasks = [
    { shell: "echo $MUSTER_MEMBER_ID", register: "who" },
    { copy: { dest, content: "hello {{ who.stdout }}" } },
    { fetch: { src: dest, dest: fetched, flat: true } },
  ];
  const { stdout, stderr } = await ansible.play("a", tasks, { vars: { ansible_remote_tmp: ansible.dir } }).finished;
  expect(recapOf(stdout), stdout + stderr).toEqual({ a: expect.stringMatching(/^ok=3 changed=3 unreachable=0/) });
  expect(readFileSync(fetched, "utf8")).toBe("hello a");
});

test("a job runs one of Ansible's modules", async () => {
  const { code, stderr } = await ansible.muster("ansible", "sync");
  expect([code, stderr]).toEqual([0, expect.stringMatching(/reading ansible\.builtin\..*uploading/s)]);
  const pinged = mesh().client.run("a", "ansible.builtin.ping", { kwargs: { data: "hello" } });
  expect(await only(pinged)).toMatchObject({ status: "succeeded", value: { ping: "hello" } });
});

test("a sync knows each module's secret arguments", async () => {
  const secretsOf = async (name: string) => (await mesh().client.modules.get(`ansible.builtin.${name}`))?.noLog?.names;
  expect(await Promise.all(["service", "file", "copy", "package", "uri", "user"].map(secretsOf))).toEqual([
    [],
    [],
    ["content"],
    ["url_password"],
    ["password", "url_password"],
    ["password", "ssh_key_passphrase"],
  ]);
});

test("a later sync reads only a collection that has changed, or whose files the mesh has lost", async () => {
  const firstRead = async () => /reading (\S+)/.exec((await ansible.muster("ansible", "sync")).stderr)?.[1];
  writeModule("new");
  expect(await firstRead()).toBe("acme.one.say");

  const [bundle = "none"] = (await mesh().client.modules.get("acme.one.say"))?.bundles ?? [];
  rmSync(contentPath(mesh(), bundle));
  expect(await firstRead()).toBe("acme.one.say");
  expect((await only(mesh().client.run("a", "acme.one.say"))).value).toEqual({ word: "new" });
});
