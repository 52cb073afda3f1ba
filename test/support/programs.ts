import { delimiter, dirname } from "node:path";
import { messageOf } from "@muster/base";
import { condaForge, debian, findProgram, type Recipe, redis } from "@muster/dev/programs";
import { debianChromium, debianGit, debianRpm, debianZsh } from "./unpacked.ts";

/** What `npm test` runs. Debian has them all. */
const forQuickTests = {
  "redis-server": redis,
  // Generated stubs import only under a protobuf as new as the protoc that wrote them. So these three are never
  // taken from PATH, but always from one release of the distribution.
  "python-grpc": {
    commands: [],
    probe: { args: ["-c", "import grpc, google.protobuf.struct_pb2"] },
    sources: [
      debian({
        packages: ["python3", "python3-grpcio", "python3-protobuf"],
        beside: /^(lib)?python3/,
        executable: "/usr/bin/python3",
        env: { PYTHONNOUSERSITE: "1" },
      }),
    ],
    advice: "run on Debian or Ubuntu, with apt sources that have python3-grpcio and python3-protobuf",
  },
  protoc: {
    commands: [],
    probe: { args: ["--descriptor_set_out=/dev/null", "google/protobuf/struct.proto"] },
    // libprotobuf-dev has the well-known .proto files, which protoc finds in ../include.
    sources: [debian({ packages: ["protobuf-compiler", "libprotobuf-dev"], executable: "/usr/bin/protoc" })],
    advice: "run on Debian or Ubuntu, with apt sources that have protobuf-compiler",
  },
  grpc_python_plugin: {
    commands: [],
    probe: { args: [] },
    sources: [debian({ packages: ["protobuf-compiler-grpc"], executable: "/usr/bin/grpc_python_plugin" })],
    advice: "run on Debian or Ubuntu, with apt sources that have protobuf-compiler-grpc",
  },
  ssh: {
    commands: ["ssh"],
    probe: { args: ["-V"] },
    sources: [debian({ packages: ["openssh-client"], executable: "/usr/bin/ssh" })],
    advice: "put OpenSSH's ssh on PATH",
  },
  // Never the system's own: test/support/sshd.ts uses what is unpacked beside it.
  sshd: {
    commands: [],
    probe: { args: ["-V"] },
    sources: [
      debian({ packages: ["openssh-server", "openssh-client", "libnss-wrapper"], executable: "/usr/sbin/sshd" }),
    ],
    advice: "run on Debian 12, Ubuntu 24.04 or later, with apt sources that have openssh-server and libnss-wrapper",
  },
  "redis-cli": {
    commands: ["redis-cli"],
    probe: { args: ["--version"] },
    sources: [debian({ packages: ["redis-tools"], executable: "/usr/bin/redis-cli" })],
    advice: "put redis-cli on PATH",
  },
  nginx: {
    commands: [],
    probe: { args: ["-v"] },
    sources: [debian({ packages: ["nginx"], executable: "/usr/sbin/nginx" })],
    advice: "run on Debian or Ubuntu, with apt sources that have nginx",
  },
  curl: {
    commands: ["curl"],
    // Releases before 7.82 lack --json.
    probe: { args: ["--help", "all"], prints: /--json/ },
    sources: [debian({ packages: ["curl"], executable: "/usr/bin/curl" })],
    advice: "put curl 7.82 or later on PATH",
  },
  rsync: {
    commands: ["rsync"],
    probe: { args: ["--version"] },
    sources: [debian({ packages: ["rsync"], executable: "/usr/bin/rsync" })],
    advice: "put rsync on PATH",
  },
  haproxy: {
    commands: ["haproxy"],
    probe: { args: ["-v"] },
    sources: [debian({ packages: ["haproxy"], executable: "/usr/sbin/haproxy" })],
    advice: "put haproxy on PATH",
  },
  tinyproxy: {
    commands: ["tinyproxy"],
    probe: { args: ["-v"] },
    sources: [debian({ packages: ["tinyproxy-bin"], executable: "/usr/bin/tinyproxy" })],
    advice: "put tinyproxy on PATH",
  },
  promtool: {
    commands: ["promtool"],
    probe: { args: ["--version"] },
    // Newer releases have it in a package of its own.
    sources: ["promtool", "prometheus"].map((name) => debian({ packages: [name], executable: "/usr/bin/promtool" })),
    advice: "put promtool on PATH",
  },
  // Never the system's own: a test uses the library that is unpacked beside it.
  faketime: {
    commands: [],
    probe: { args: ["--version"] },
    sources: [debian({ packages: ["faketime", "libfaketime"], executable: "/usr/bin/faketime" })],
    advice: "run on Debian or Ubuntu, with apt sources that have faketime",
  },
  zsh: {
    commands: ["zsh"],
    probe: { args: ["--version"] },
    sources: [debianZsh],
    advice: "put zsh on PATH",
  },
  git: {
    commands: ["git"],
    probe: { args: ["--version"] },
    sources: [debianGit],
    advice: "put git on PATH",
  },
  python3: {
    commands: ["python3"],
    // Debian's python3-minimal lacks json.
    probe: { args: ["-c", "import json"] },
    sources: [debian({ packages: ["python3"], beside: /^(lib)?python3/, executable: "/usr/bin/python3" })],
    advice: "put python3 on PATH",
  },
  // Never the system's own: tests use getfacl, setfattr and getfattr, which are unpacked beside it.
  setfacl: {
    commands: [],
    probe: { args: ["--version"] },
    sources: [debian({ packages: ["acl", "attr"], executable: "/usr/bin/setfacl" })],
    advice: "run on Debian or Ubuntu, with apt sources that have acl and attr",
  },
  busybox: {
    commands: [],
    probe: { args: ["true"] },
    sources: [debian({ packages: ["busybox"], executable: "/usr/bin/busybox" })],
    advice: "run on Debian or Ubuntu, with apt sources that have busybox",
  },
  // Each is the Python that has that Ansible: test/support/ansible.ts makes the commands.
  "debian-ansible": {
    commands: [],
    probe: { args: ["-c", "import ansible.release, ansible_mitogen, apt"] },
    sources: [
      debian({
        packages: ["python3", "ansible-core", "ansible-mitogen", "python3-apt"],
        beside: /^(lib)?python3/,
        executable: "/usr/bin/python3",
        env: { PYTHONNOUSERSITE: "1" },
      }),
    ],
    advice: "run on Debian or Ubuntu, with apt sources that have ansible-core, ansible-mitogen and python3-apt",
  },
} satisfies Record<string, Omit<Recipe, "name">>;

/** What only the long tests may run. */
const forLongTests = {
  chromium: {
    commands: ["chromium"],
    probe: { args: ["--version"] },
    sources: [debianChromium],
    advice: "put chromium on PATH",
  },
  tmux: {
    commands: ["tmux"],
    probe: { args: ["-V"] },
    sources: [debian({ packages: ["tmux"], executable: "/usr/bin/tmux" })],
    advice: "put tmux on PATH",
  },
  vim: {
    commands: ["vim"],
    probe: { args: ["--version"] },
    sources: [debian({ packages: ["vim-tiny"], executable: "/usr/bin/vim.tiny" })],
    advice: "put vim on PATH",
  },
  top: {
    commands: ["top"],
    probe: { args: ["-b", "-n", "1", "-p", "1"] },
    sources: [debian({ packages: ["procps"], executable: "/usr/bin/top" })],
    advice: "put procps's top on PATH",
  },
  // Never the system's own: tests use rpm and rpmkeys, which are beside it.
  rpmbuild: {
    commands: [],
    probe: { args: ["--eval", "%{_rpmfilename}"], prints: /\.rpm/ },
    sources: [debianRpm],
    advice: "run on Debian or Ubuntu, with apt sources that have rpm",
  },
  grpcurl: {
    commands: ["grpcurl"],
    probe: { args: ["-version"] },
    sources: [condaForge({ packages: ["grpcurl"], command: "grpcurl" })],
    advice: "put grpcurl on PATH",
  },
  "docker-compose": {
    commands: ["docker-compose"],
    // Version 1 calls itself "docker-compose". The number is no guide: conda-forge's build says "dev".
    probe: { args: ["version"], prints: /^Docker Compose/ },
    sources: [condaForge({ packages: ["docker-compose>=2"], command: "docker-compose" })],
    advice: "put docker-compose 2 or later on PATH",
  },
  seaweedfs: {
    commands: ["weed"],
    probe: { args: ["version"] },
    sources: [condaForge({ packages: ["seaweedfs"], command: "weed" })],
    advice: "put SeaweedFS's weed on PATH",
  },
  "newest-ansible": {
    commands: [],
    probe: { args: ["-c", "import ansible.release"] },
    sources: [condaForge({ packages: ["ansible-core>=2.20"], command: "python3" })],
    advice: "make conda-forge reachable",
  },
  // This build has no extended attributes.
  "conda-cp": {
    commands: [],
    probe: { args: ["--version"] },
    sources: [condaForge({ packages: ["coreutils"], command: "cp" })],
    advice: "make conda-forge reachable",
  },
  // The oldest that a context may have.
  "python3.6": {
    commands: [],
    probe: { args: ["--version"], prints: /^Python 3\.6\./ },
    sources: [condaForge({ packages: ["python=3.6"], command: "python3.6" })],
    advice: "make conda-forge reachable",
  },
  // The ends of what `engines` in package.json allows.
  "oldest-node": {
    commands: [],
    probe: { args: ["--version"], prints: /^v20\.19\./ },
    sources: [condaForge({ packages: ["nodejs=20.19"], command: "node" })],
    advice: "make conda-forge reachable",
  },
  "newest-node": {
    commands: [],
    probe: { args: ["--version"] },
    sources: [condaForge({ packages: ["nodejs>=26"], command: "node" })],
    advice: "make conda-forge reachable",
  },
} satisfies Record<string, Omit<Recipe, "name">>;

/** Each is held to one release, since the next may judge the same code differently. */
const forLinting = {
  ruff: {
    commands: ["ruff"],
    probe: { args: ["--version"], prints: /^ruff 0\.16\./ },
    sources: [condaForge({ packages: ["ruff=0.16"], command: "ruff" })],
    advice: "put ruff 0.16 on PATH",
  },
  mypy: {
    commands: ["mypy"],
    probe: { args: ["--version"], prints: /^mypy 2\.3\./ },
    sources: [condaForge({ packages: ["mypy=2.3"], command: "mypy" })],
    advice: "put mypy 2.3 on PATH",
  },
} satisfies Record<string, Omit<Recipe, "name">>;

const recipes = { ...forQuickTests, ...forLongTests, ...forLinting };

export type ProgramName = keyof typeof recipes;

export const programNames = Object.keys(recipes) as ProgramName[];

/** These are started by their names, by muster or by Ansible. */
const neededOnPath: readonly ProgramName[] = ["git", "python3", "ssh"];

const found = new Map<ProgramName, Promise<string>>();

/**
 * Fetches the programs that a test file needs. Call it at the top of the file, so that no test spends its time limit on
 * a download. A program that cannot be had fails only the tests that run it.
 */
export async function uses(...names: ProgramName[]): Promise<void> {
  // vitest.config.ts sets this.
  const refused = process.env.TEST_SUITE === "quick" && names.find((name) => !(name in forQuickTests));
  if (refused)
    throw new Error(
      `${refused} is large or comes from conda-forge, so a test that needs it belongs in a .long.test.ts file`,
    );
  const fetches = names.map((name) => (neededOnPath.includes(name) ? putOnPath(name) : find(name)));
  await Promise.all(fetches.map((fetch) => fetch.catch((error: unknown) => console.error(messageOf(error)))));
}

/** The absolute path of a program. It rejects if there is none: a test fails, and never skips. */
export async function program(name: ProgramName): Promise<string> {
  if (process.env.VITEST && !found.has(name)) throw new Error(`begin the test file with \`await uses("${name}")\``);
  return find(name);
}

/** It changes nothing on a machine that has its own copy of the program. */
export async function putOnPath(name: ProgramName): Promise<void> {
  const folder = dirname(await find(name));
  const path = (process.env.PATH ?? "").split(delimiter);
  if (!path.includes(folder)) process.env.PATH = [folder, ...path].join(delimiter);
}

function find(name: ProgramName): Promise<string> {
  const path = found.get(name) ?? findProgram({ ...recipes[name], name }, console.error);
  found.set(name, path);
  return path;
}
