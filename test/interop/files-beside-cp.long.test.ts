// Every way in which muster writes a file, beside cp and scp, on real file systems. It takes root.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { PushOptions, Result } from "@muster/client";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startAgentAs } from "../support/agent-as.ts";
import { rootTestsWanted } from "../support/as-root.ts";
import { describeAll, shellIn } from "../support/file-tools.ts";
import { only } from "../support/fixtures.ts";
import { Process } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { Sshd } from "../support/sshd.ts";
import { TestMesh } from "../support/test-mesh.ts";
import { TestUser } from "../support/users.ts";

if (rootTestsWanted) await uses("python3", "setfacl", "ssh", "sshd");

/** Copies `source` to `dir/f`. */
type Writer = (source: string, dir: string, options?: PushOptions) => Promise<Result>;

const advice = "; to write it in place, use --in-place or in_place=true";

describe.runIf(rootTestsWanted)("files", () => {
  let mesh: TestMesh;
  let sshd: Sshd;
  let user: TestUser;

  beforeAll(async () => {
    process.umask(0o022);
    user = new TestUser();
    mesh = await TestMesh.start({ agents: ["root"] });
    sshd = await Sshd.start(join(mesh.root, "sshd"));
    await startAgentAs(mesh, user, "user", {});
  });
  afterAll(async () => {
    await Promise.all([mesh?.stop(), sshd?.stop()]);
    user?.remove();
  });

  const push =
    (id: string, as?: () => string): Writer =>
    (source, dir, options) =>
      only(mesh.client.push(id, source, `${dir}/f`, { ...options, user: as?.() }));
  const write =
    (id: string, as?: () => string): Writer =>
    (source, dir, { inPlace = false } = {}) => {
      const kwargs = { content: readFileSync(source, "base64"), base64: true, in_place: inPlace };
      return only(mesh.client.run(id, "file.write", { args: [`${dir}/f`], kwargs, user: as?.() }));
    };
  // With `user`, it is Python that writes.
  const pushes = { push: push("root"), "push --user": push("root", () => "root") };
  const pull: Writer = (source, dir, options) => only(mesh.client.pull("root", source, dirname(dir), options));
  const copiers = { ...pushes, pull };
  const asRoot = { ...copiers, "file.write": write("root"), "file.write --user": write("root", () => "root") };
  const asUser = { "an agent": push("user"), "--user": push("root", () => user.name), "file.write": write("user") };

  /** A new folder after `setUp`, and a source, which is a short file unless `setUp` makes $SOURCE itself. */
  async function scene(setUp: string) {
    const top = mkdtempSync(join(mesh.root, "scene-"));
    const [source, dir] = [join(top, "from/f"), join(top, "root")];
    for (const folder of [dirname(source), dir]) mkdirSync(folder);
    const inTop = await shellIn(top);
    const sh = (script: string) => inTop(`SOURCE=${source} U=${user.uid} G=${user.extraGid}; cd root; ${script}`);
    onTestFinished(() => {
      inTop(`grep -o ' ${top}/[^ ]*' /proc/self/mounts | tac | xargs -r umount --lazy; chattr -Rf -ia . || true`);
    });
    sh(`chmod 755 ..; ${setUp}`);
    // 666 is what file.write asks for.
    sh("[ -e $SOURCE ] || { echo 'the new content' > $SOURCE; chmod 666 $SOURCE; }");
    return { source, dir, sh, state: () => sh(describeAll) };
  }

  async function afterCp(setUp: string, prefix: readonly string[] = []): Promise<string> {
    const { sh, state } = await scene(setUp);
    sh(`${prefix.join(" ")} cp -RT $SOURCE f`);
    return state();
  }

  async function expectLikeCp(writers: Record<string, Writer>, setUp: string, options?: PushOptions): Promise<void> {
    const expected = await afterCp(setUp, writers === asUser ? user.prefix : []);
    for (const [name, writer] of Object.entries(writers)) {
      const { source, dir, state } = await scene(setUp);
      const { error, value } = await writer(source, dir, options);
      expect([error, Boolean(value?.inPlace), state()], name).toEqual([undefined, options?.inPlace ?? false, expected]);
    }
  }

  async function expectRefusal(writers: Record<string, Writer>, setUp: string, reason: string, options?: PushOptions) {
    for (const [name, writer] of Object.entries(writers)) {
      const { source, dir, state } = await scene(setUp);
      const before = state();
      const { error } = await writer(source, dir, options);
      expect([error?.split(`${dir}/f: `)[1], state()], `${name}: ${error}`).toEqual([reason, before]);
    }
  }

  const old = "echo old > f";
  const capability = "setfattr -n security.capability -v 0x0100000200040000000000000000000000000000 f";

  test.each([
    ["an ACL", `${old}; chmod 600 f; setfacl -m u:1234:rw f`],
    ["no ACL under a default one", `${old}; chmod 640 f; setfacl -dm u:1234:rw .`],
    ["another owner, setuid and setgid", `${old}; chown 1234:1235 f; chmod 6755 f`],
    ["attributes", `${old}; for key in user.a trusted.b security.selinux; do setfattr -n $key -v a:b:c:s0 f; done`],
    ["a capability, which is for the old content only", `${old}; ${capability}`],
    ["a setgid folder with a default ACL", "chgrp 1235 .; chmod 2775 .; setfacl -dm g:1234:r,o::- ."],
    ["a file on tmpfs, mounted noexec", `mount -t tmpfs -o noexec,mode=755 test .; cd $PWD; ${old}; chmod 750 f`],
    [
      "an ACL in the lower layer of an overlay",
      `cd ..; mkdir l u w; (cd l; ${old}; setfacl -m u:1234:rw f); mount -t overlay -o lowerdir=l,upperdir=u,workdir=w test root`,
    ],
    ["a file on ramfs, which has no attributes", `mount -t ramfs test .; cd $PWD; ${old}; chmod 640 f`],
  ])("root leaves what cp and scp do, given %s", async (_, setUp) => {
    await expectLikeCp(asRoot, setUp);
    await expectLikeCp(pushes, setUp, { inPlace: true });

    // Unlike cp, scp applies the umask even under a default ACL. With this source's mode, that makes no difference.
    const withSource = `${setUp}; echo new > $SOURCE`;
    const { source, dir, state } = await scene(withSource);
    const unpacked = join(dirname(await program("sshd")), "root/usr/bin");
    const login = ["-F", "none", "-i", sshd.identityFile, "-o", `UserKnownHostsFile=${sshd.knownHostsFile}`];
    const route = ["-O", "-S", await program("ssh"), "-P", String(sshd.port)];
    sshd.setProfile(`PATH=$PATH:${unpacked}`);
    execFileSync(join(unpacked, "scp"), [...login, ...route, source, `${sshd.host}:${dir}/f`]);
    expect(state()).toBe(await afterCp(withSource));
  });

  const tree = "mkdir -p $SOURCE/sub $SOURCE/shut; echo x > $SOURCE/sub/x; ln -s sub $SOURCE/l; chmod -R a+w $SOURCE";

  test.each([
    ["holes", "truncate -s 20M $SOURCE; echo x >> $SOURCE; truncate -s 40M $SOURCE"],
    ["zeros that are no holes", "head -c 3M /dev/zero > $SOURCE"],
    ["a mode that the umask narrows", "echo x > $SOURCE; chmod 4777 $SOURCE"],
    ["a tree, into a setgid folder with a default ACL", `${tree}; chgrp 1235 .; chmod g+s .; setfacl -dm g:1234:rx .`],
  ])("a copy is what cp makes of %s", (_, setUp) => expectLikeCp(copiers, setUp));

  test("a push makes folders as cp does", () =>
    expectLikeCp(pushes, `${tree}; chmod 555 $SOURCE/shut; chmod 3777 $SOURCE/sub`));

  test.each([
    ["its own file with an ACL", `${old}; chown $U . f; chgrp $G f; chmod 600 f; setfacl -m u:1234:rw f`],
    ["its own setuid file", `${old}; chown $U:$G . f; chmod 6755 f`],
    ["its own setuid file, and an empty source", `${old}; chown $U:$G . f; chmod 4755 f; : > $SOURCE`],
    ["a default ACL without x", `${old}; chown $U:$G . f; setfacl -dm u::rw,g::r,o::- .`],
    ["a folder that it cannot list", "chmod 733 ."],
    ["a setgid folder of another group", "chgrp 1235 .; chmod 2777 ."],
  ])("a user leaves what cp does, given %s", (_, setUp) => expectLikeCp(asUser, setUp));

  const bound = `${old}; echo outside > real; mount --bind real f`;

  test.each([
    ["it is a mount point", asRoot, bound],
    ["its folder cannot be written", asRoot, `${bound}; mount --rbind . .; mount -o remount,bind,ro $PWD`],
    ["its folder cannot be written", asUser, `${old}; chown $U f`],
    ["it has other hard links, which would keep the old content", asRoot, `${old}; ln f other`],
    ["its folder is immutable or append-only", asRoot, `${old}; chattr +i .`],
    ["its folder is immutable or append-only", asRoot, "chattr +a ."],
    ["only root can give a new file that owner and group", asUser, `${old}; chmod 1777 .; chgrp $G f; chmod 664 f`],
    ["it cannot be read", asUser, `${old}; chown $U:$G . f; chmod 200 f`],
    ["its extended attributes cannot be copied", asUser, `${old}; chown $U:$G . f; setfattr -n security.x -v y f`],
  ])("where %s, the error names the option, which does what cp does (%#)", async (reason, writers, setUp) => {
    await expectRefusal(writers, setUp, reason + advice);
    await expectLikeCp(writers, setUp, { inPlace: true });
  });

  test.each([
    ["it is immutable or append-only", asRoot, `${old}; chattr +i f`],
    ["it is immutable or append-only", asRoot, `${old}; chattr +a f`],
    ["read-only file system", asRoot, `${old}; mount --bind -o ro . .`],
    ["it is not a regular file", asRoot, "mknod f c 1 3"],
    ["permission denied", asUser, old],
    [
      "no space left on device",
      asRoot,
      `mount -t tmpfs -o size=64k test .; cd $PWD; ${old}; head -c 300k /dev/urandom > $SOURCE`,
    ],
  ])("where %s, the old file stays, in place too (%#)", async (reason, writers, setUp) => {
    for (const inPlace of [false, true]) await expectRefusal(writers, setUp, reason, { inPlace });
  });

  test("a user who asks for another owner is not sent to an option that would not help", async () => {
    const { "file.write": _, ...writers } = asUser;
    const reason = "only root can give a new file that owner and group";
    for (const setUp of ["chown $U .", `${old}; chown $U:$G . f`])
      await expectRefusal(writers, setUp, reason, { owner: "0" });
  });

  test("a new owner does not inherit setuid, and a new mode leaves a capability", async () => {
    for (const writer of Object.values(pushes)) {
      const { source, dir, sh } = await scene(`${old}; chown 1234 f; chmod 4755 f`);
      await writer(source, dir, { owner: "0" });
      expect(sh("stat -c '%u %a' f")).toBe("0 755\n");
      sh(capability);
      await writer(source, dir, { owner: "0", mode: "0750" });
      expect(sh("stat -c %a f; getfattr -m - f")).toMatch(/^750\n.*security\.capability/s);
    }
  });

  test("root neither writes nor reads through a link that a user planted", async () => {
    const guarded = "mkdir ../guarded; echo secret > ../guarded/f; chown $U .";
    for (const plant of [
      "ln -s ../guarded/f f",
      "ln -s /proc/self/root$PWD/../guarded/f f",
      "ln -s ../guarded/new f",
    ]) {
      const { source, dir, sh } = await scene(`${guarded}; ${plant}; chown -h $U f`);
      const calls = [undefined, "root"].flatMap((as) => [
        mesh.client.push("root", source, `${dir}/f`, { user: as }),
        mesh.client.run("root", "file.write", { args: [`${dir}/f`, "x"], user: as }),
        mesh.client.run("root", "file.read", { args: [`${dir}/f`], user: as }),
        mesh.client.pull("root", `${dir}/f`, `${dir}/../pulled`, { user: as }),
      ]);
      for (const call of calls) expect((await only(call)).error).toContain(`f belongs to user ${user.uid}, and`);
      expect(sh("cat ../guarded/*")).toBe("secret\n");
    }
    const hard = `it has other hard links, and its folder belongs to user ${user.uid} while it does not`;
    await expectRefusal(asRoot, `${guarded}; ln ../guarded/f f`, hard, { inPlace: true });
  });

  test("a user who swaps a folder for a link as fast as they can never steers root", async () => {
    const { source, dir, sh } = await scene(
      "mkdir ../guarded f $SOURCE; echo secret > ../guarded/1; ln -s ../guarded l; chown -h $U . f l; " +
        "for i in $(seq 40); do echo $i > $SOURCE/$i; done",
    );
    const swap = `const { renameSync: mv } = require("fs");
      for (const end = Date.now() + 100_000; Date.now() < end; )
        for (const [a, b] of ["fx", "lf", "fl", "xf"]) try { mv(a, b); } catch {}`;
    const [setpriv = "", ...prefix] = user.prefix;
    const racer = mesh.track(
      new Process(setpriv, [...prefix, join(mesh.root, "public/node"), "-e", swap], { cwd: dir }),
    );
    for (let round = 0; round < 5; round++) {
      for (const as of [undefined, "root"]) {
        await only(mesh.client.push("root", source, `${dir}/f`, { user: as, owner: user.name }));
        await only(mesh.client.pull("root", `${dir}/f`, `${dir}/../pulled`, { user: as }));
        expect(sh("cd ..; stat -c %u guarded guarded/*; cat guarded/1; ! grep -rs secret pulled")).toBe(
          "0\n0\nsecret\n",
        );
      }
    }
    await racer.stop("SIGKILL");
  });

  test("writes a setting in /proc in place, and reaches another mount namespace through /proc", async () => {
    const { source, dir, sh } = await scene(":");
    const script = `mount -t tmpfs test ${dir}; echo ready; exec sleep 100`;
    const other = mesh.track(new Process("unshare", ["--mount", "sh", "-ec", script]));
    await other.prints(/ready/);
    for (const [i, as] of [undefined, "root"].entries()) {
      const args = [`/proc/${other.pid}/oom_score_adj`, `90${i}`];
      expect((await only(mesh.client.run("root", "file.write", { args, user: as }))).error).toContain(advice);
      await only(mesh.client.run("root", "file.write", { args, kwargs: { in_place: true }, user: as }));
      await only(mesh.client.push("root", source, `/proc/${other.pid}/root${dir}/${i}`, { user: as }));
      expect(sh(`ls; cd /proc/${other.pid}; cat oom_score_adj root${dir}/${i}`)).toBe(`90${i}\nthe new content\n`);
    }
    await other.stop("SIGKILL");
  });

  test.each([
    ["a new file", asRoot, ":"],
    ["a file that is replaced", asRoot, old],
    ["a tree with links and empty folders", copiers, tree],
  ])("%s is on the disk by the time that it has succeeded", async (_, writers, setUp) => {
    // Left alone, this file system commits every ten minutes. A copy of its device is what a power cut would leave.
    const disk = "truncate -s 16M ../disk; mkfs.ext4 -q ../disk; mount -o loop,commit=600 ../disk .; cd $PWD";
    for (const [name, writer] of Object.entries(writers)) {
      const { source, dir, sh, state } = await scene(`${disk}; ${setUp}; sync -f .`);
      expect((await writer(source, dir)).status).toBe("succeeded");
      const afterPowerCut = sh(`cd ..; cp disk cut; mkdir m; mount -o loop cut m; cd m; ${describeAll}`);
      sh("cd ..; umount m");
      expect(afterPowerCut, name).toBe(state());
      sh("cd ..; umount --lazy root");
    }
  });

  test("a script runs from a folder that is mounted noexec, and a program says why it cannot", async () => {
    const { source, dir } = await scene("mount -t tmpfs -o noexec test .; printf '#!/bin/sh\\necho ran' > $SOURCE");
    await mesh.startAgent("noexec", "--dir", dir);
    const run = (path: string) => only(mesh.client.run("noexec", "cmd.script", { args: [path] }));
    expect((await run(source)).stdout).toBe("ran\n");
    expect((await run("/bin/true")).error).toMatch(/permission denied/);
  });
});
