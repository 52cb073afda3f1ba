// What dpkg and rpm make of the packages. `npm run test:vm` runs lintian on them, and installs them under systemd.
import { createHash } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { version } from "@muster/protocol";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { scratchDir } from "../support/muster.ts";
import { buildPackages, type Packages } from "../support/packages.ts";
import { runToEnd } from "../support/process.ts";
import { program, putOnPath, uses } from "../support/programs.ts";

await uses("rpmbuild");

const scratch = scratchDir();
let packages: Packages;

beforeAll(async () => {
  await putOnPath("rpmbuild");
  packages = await buildPackages(scratch, "--revision", "3");
}, 300_000);

afterAll(() => rmSync(scratch, { recursive: true }));

async function output(name: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await runToEnd(name, args);
  if (code !== 0) throw new Error(`${name} exited with ${code}: ${stderr}`);
  return stdout.trim();
}

async function rpmTool(name: string, ...args: string[]): Promise<string> {
  return output(join(dirname(await program("rpmbuild")), name), "--dbpath", join(scratch, "database"), ...args);
}

const rpm = (...args: string[]) => rpmTool("rpm", ...args);
const sha256Of = (content: Buffer | string) => createHash("sha256").update(content).digest("hex");
const settingsIn = (unit: string) => readFileSync(unit, "utf8").match(/^[^#\n].*/gm) ?? [];

test("it writes the archive and four packages", () => {
  const [debArch, rpmArch] = process.arch === "x64" ? ["amd64", "x86_64"] : ["arm64", "aarch64"];
  expect(packages.paths.map((path) => basename(path))).toEqual([
    `muster-${version}-linux-${process.arch}.tar.gz`,
    `muster-agent_${version}-3_${debArch}.deb`,
    `muster-server_${version}-3_${debArch}.deb`,
    `muster-agent-${version}-3.${rpmArch}.rpm`,
    `muster-server-${version}-3.${rpmArch}.rpm`,
  ]);
});

describe.each([
  { name: "muster-agent", home: "/usr/lib/muster-agent", command: "/usr/lib/muster-agent/bin/muster", settings: [] },
  {
    name: "muster-server",
    home: "/usr/lib/muster",
    command: "/usr/bin/muster",
    settings: ["/etc/muster/redis.conf", "/etc/muster/server.env"],
  },
] as const)("$name", ({ name, home, command, settings }) => {
  const root = join(scratch, name);

  beforeAll(() => output("dpkg-deb", "--raw-extract", packages.pathOf(name, "deb"), root));

  test("the .deb's command runs on the Node that it carries, which is unchanged", async () => {
    expect(await output(join(root, command), "--version")).toBe(version);
    await output("cmp", process.execPath, join(root, home, "lib/node"));
    expect(readFileSync(join(root, home, "lib/package-manager"), "utf8")).toBe("deb\n");
  });

  test("the .rpm is whole, and root owns the same files in it as the .deb has", async () => {
    const path = packages.pathOf(name, "rpm");
    await rpmTool("rpmkeys", "--checksig", "--nosignature", path);
    const listing = await rpm("-qp", "--qf", "[%{FILEUSERNAME}:%{FILEGROUPNAME} %{FILEDIGESTS} %{FILENAMES}\n]", path);
    const files = [...listing.matchAll(/^(\S+) (\w{64}) (.+)$/gm)];
    expect(new Set(files.map(([, owner]) => owner))).toEqual(new Set(["root:root"]));

    const debiansOwn = /^\/(DEBIAN|usr\/share\/lintian)\/|^\/usr\/share\/doc\/.*\/(copyright|changelog\.Debian\.gz)$/;
    const inDeb = (await output("find", root, "-type", "f", "-printf", "/%P\n")).split("\n");
    const digests = inDeb
      .filter((file) => !debiansOwn.test(file))
      .map((file) => [file, sha256Of(readFileSync(root + file))]);
    expect(Object.fromEntries(files.map(([, , digest, file]) => [file, digest]))).toEqual({
      ...Object.fromEntries(digests),
      [`${home}/lib/package-manager`]: sha256Of("rpm\n"),
    });
  });

  test("both ask for the glibc that Node needs, and mark the settings as the administrator's", async () => {
    const { glibc } = JSON.parse(readFileSync(join(root, home, "release.json"), "utf8"));
    const [asDeb, asRpm] = [packages.pathOf(name, "deb"), packages.pathOf(name, "rpm")];
    expect(await output("dpkg-deb", "--field", asDeb, "Depends")).toContain(`libc6 (>= ${glibc})`);
    expect(await rpm("-qp", "--requires", asRpm)).toContain(`glibc >= ${glibc}`);
    const conffiles = await runToEnd("dpkg-deb", ["--info", asDeb, "conffiles"]);
    expect(conffiles.stdout.match(/^\/.*/gm) ?? []).toEqual(settings);
    expect((await rpm("-qp", "--configfiles", asRpm)).match(/^\/.*/gm) ?? []).toEqual(settings);
  });
});

test("the two packages have no file in common", async () => {
  const [agent, server] = await Promise.all(
    (["muster-agent", "muster-server"] as const).map((name) => rpm("-qpl", packages.pathOf(name, "rpm"))),
  );
  const servers = new Set(server.split("\n"));
  expect(agent.split("\n").filter((path) => servers.has(path))).toEqual(["/etc/muster"]);
});

test("the agent's unit has every setting of deploy/muster-agent.service, and starts the packaged command", async () => {
  const root = join(scratch, "for-the-unit");
  await output("dpkg-deb", "--extract", packages.pathOf("muster-agent", "deb"), root);
  const expected = settingsIn("deploy/muster-agent.service").map((line) =>
    line.replace("/usr/bin/env muster", "/usr/lib/muster-agent/bin/muster"),
  );
  const packaged = settingsIn(join(root, "usr/lib/systemd/system/muster-agent.service"));
  expect(packaged.filter((line) => !/^(Documentation|ConditionPathExists)=/.test(line))).toEqual(expected);
});

test.each([
  [[], /dpkg-deb is not on PATH: install dpkg/],
  [["--only", "rpm"], /rpmbuild is not on PATH: install rpm/],
  [["--only", "apk"], /--only takes deb or rpm/],
  [["--revision", "1 2"], /--revision takes a whole number/],
])("with no tools, %j says what is wrong before it builds anything", async (args, message) => {
  const script = [process.execPath, "scripts/package.js", "--out", join(scratch, "refused"), ...args];
  expect(await runToEnd("env", ["PATH=/nowhere", ...script])).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});
