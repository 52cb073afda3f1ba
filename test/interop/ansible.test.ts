// The short form of test/interop/playbooks.long.test.ts and test/interop/modules.long.test.ts, with Debian's Ansible
// alone.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Ansible, recapOf } from "../support/ansible.ts";
import { only, sharedMesh } from "../support/fixtures.ts";
import { uses } from "../support/programs.ts";

await uses("debian-ansible", "python3", "ssh");

const mesh = sharedMesh({ agents: ["a"] });

let ansible: Ansible;
beforeAll(async () => {
  ansible = await Ansible.install("debian-ansible", join(mesh().root, "ansible"), mesh().dir);
});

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
  expect((await ansible.muster("ansible", "sync")).code).toBe(0);
  const pinged = mesh().client.run("a", "ansible.builtin.ping", { kwargs: { data: "hello" } });
  expect(await only(pinged)).toMatchObject({ status: "succeeded", value: { ping: "hello" } });
});
