// The disk from which every test's machine boots: the least of Debian that has systemd and curl.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { copyFile, cp, mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { userCacheDir } from "@muster/base";
import { runToEnd } from "../support/process.ts";

export interface Image {
  readonly kernel: string;
  readonly initrd: string;
  readonly disk: string;
}

const installed = ["curl", "systemd", "systemd-sysv", "udev", "kmod", "linux-image-cloud-amd64"];
/** These wait in apt's cache with their dependencies, so that the guest can install them with no network. */
const downloaded = ["redis-server", "rpm"];
/** Where each file of test/vm/guest goes. */
const guestFiles = {
  "test-channel": "usr/local/sbin",
  "test-channel.service": "etc/systemd/system",
  "mesh-port@.socket": "etc/systemd/system",
  "mesh-port@.service": "etc/systemd/system",
  "wired.network": "etc/systemd/network",
};

/** Makes the image unless the cache has it, which takes root and some minutes. */
export async function debianImage(): Promise<Image> {
  const { ID, VERSION_CODENAME: suite } = parseEnv(readFileSync("/etc/os-release", "utf8")) as NodeJS.Dict<string>;
  if (ID !== "debian" || !suite || process.arch !== "x64")
    throw new Error("the guest is made from this machine's own release, so run these tests on Debian for amd64");
  const texts = Object.keys(guestFiles).map((name) => readFileSync(join("test/vm/guest", name), "utf8"));
  const key = createHash("sha256").update(JSON.stringify([installed, downloaded, guestFiles, texts]));
  const cache = join(userCacheDir(), "muster", "vm");
  const folder = join(cache, `${suite}-${key.digest("hex").slice(0, 12)}`);

  if (!existsSync(folder)) {
    if (process.getuid?.() !== 0) throw new Error("debootstrap needs root: run `sudo npm run test:vm`");
    console.error(`Making a Debian ${suite} in ${folder}`);
    await mkdir(join(cache, "downloads"), { recursive: true });
    const draft = await mkdtemp(`${folder}.draft-`);
    try {
      await makeRoot(join(draft, "root"), suite, join(cache, "downloads"));
      await makeImage(join(draft, "root"), imageIn(draft));
      await tool("rm", "-rf", "--one-file-system", join(draft, "root"));
      await rename(draft, folder);
    } finally {
      // A debootstrap that fails may leave /proc mounted in its root.
      await tool("rm", "-rf", "--one-file-system", draft);
    }
  }
  return imageIn(folder);
}

function imageIn(folder: string): Image {
  return { kernel: join(folder, "vmlinuz"), initrd: join(folder, "initrd.img"), disk: join(folder, "disk.raw") };
}

async function makeRoot(root: string, suite: string, downloads: string): Promise<void> {
  const options = ["--variant=minbase", `--include=${installed.join(",")}`, `--cache-dir=${downloads}`];
  await tool("debootstrap", ...options, suite, root, await mirrorOf(suite));
  await tool("chroot", root, "apt-get", "clean");
  await tool("chroot", root, "apt-get", "install", "--download-only", "--no-install-recommends", "-y", ...downloaded);

  for (const [name, folder] of Object.entries(guestFiles))
    await cp(join("test/vm/guest", name), join(root, folder, name));
  await tool("chroot", root, "systemctl", "enable", "test-channel", "systemd-networkd");
  // On an emulated processor, they would take time from the tests.
  const timers = readdirSync(join(root, "etc/systemd/system/timers.target.wants"));
  await tool("chroot", root, "systemctl", "mask", "getty.target", "e2scrub_reap.service", ...timers);
  await writeFile(join(root, "etc/hostname"), "vm\n");
  await writeFile(join(root, "etc/hosts"), "127.0.0.1 localhost vm\n");
  await rm(join(root, "etc/resolv.conf"), { force: true });
}

async function makeImage(root: string, { kernel, initrd, disk }: Image): Promise<void> {
  await copyFile(join(root, "vmlinuz"), kernel);
  await copyFile(join(root, "initrd.img"), initrd);
  await tool("mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0", "-d", root, disk, "4G");
}

async function mirrorOf(suite: string): Promise<string> {
  const query = [
    "indextargets",
    "--no-release-info",
    "--format",
    "$(REPO_URI)",
    `Release: ${suite}`,
    "Component: main",
  ];
  const [mirror] = (await tool("apt-get", ...query)).split("\n");
  if (!mirror) throw new Error(`apt has no source for ${suite}: add one to /etc/apt/sources.list`);
  return mirror;
}

async function tool(name: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await runToEnd(name, args, { timeout: 30 * 60_000 });
  if (code === 127) throw new Error(`cannot run ${name}: install debootstrap and e2fsprogs\n${stderr}`);
  if (code !== 0) throw new Error(`${name} ${args.join(" ")} failed:\n${stdout.slice(-2000)}${stderr}`);
  return stdout;
}
