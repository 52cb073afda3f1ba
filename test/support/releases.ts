import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentFolderFormat, version as ownVersion } from "@muster/protocol";
import type { TestMesh } from "./test-mesh.ts";

export interface ReleaseOptions {
  /** JavaScript that runs before the command, when that is started as an agent. */
  readonly beforeAgent?: string;
  /** Files that replace the release's own, by their paths in it. */
  readonly files?: Readonly<Record<string, string>>;
  readonly arch?: string;
  readonly glibc?: string;
  readonly folderFormat?: number;
  /** Carry Node, for another machine. Otherwise the archive is small, and runs this machine's. */
  readonly carriesNode?: boolean;
}

/** Makes the archive of today's build under another version, in a new folder inside `parent`. Returns its path. */
export function makeRelease(parent: string, version: string, options: ReleaseOptions = {}): string {
  const { beforeAgent, files = {}, arch = process.arch, glibc = "2.28", folderFormat = agentFolderFormat } = options;
  const folder = mkdtempSync(join(parent, "release-"));
  const [home, dist] = [join(folder, "muster"), join(folder, "muster/lib/dist")];
  mkdirSync(join(home, "bin"), { recursive: true });
  cpSync("dist", dist, {
    recursive: true,
    filter: (path) => !/^dist\/(types|console|ansible|\.draft.*|.*\.bytecode)$/.test(path),
  });
  for (const [name, place] of Object.entries({ muster: "bin/muster", "install.sh": "", "muster-agent.service": "" }))
    cpSync(join(dist, "shell", name), join(home, place || name));
  for (const path of readdirSync(dist)
    .filter((name) => /\.c?js$/.test(name))
    .map((name) => join(dist, name))) {
    const text = readFileSync(path, "utf8");
    const changed = text
      .replace(`version="${ownVersion}"`, `version="${version}"`)
      .replace(`agentFolderFormat=${agentFolderFormat}`, `agentFolderFormat=${folderFormat}`);
    if (changed !== text) writeFileSync(path, changed);
  }
  const command = readFileSync(join(dist, "muster.js"), "utf8");
  const written = {
    "release.json": JSON.stringify({ format: 1, version, arch, glibc, folderFormat }),
    "lib/package.json": JSON.stringify({ type: "module", version }),
    "lib/node": `#!/bin/sh\nexec ${process.execPath} "$@"\n`,
    "lib/dist/muster.js": command.replace(
      "\n",
      () => `\nif (process.argv.includes("--dir")) { ${beforeAgent ?? ""} }\n`,
    ),
    ...files,
  };
  for (const [path, text] of Object.entries(written)) writeFileSync(join(home, path), text, { mode: 0o755 });
  if (options.carriesNode) cpSync(process.execPath, join(home, "lib/node"));

  const archive = join(folder, `muster-${version}.tar.gz`);
  execFileSync("tar", ["--mode=go-w,a+rX", "--use-compress-program=gzip -1", "-cf", archive, "-C", folder, "muster"]);
  rmSync(home, { recursive: true });
  return archive;
}

export async function addRelease(mesh: TestMesh, version: string, options?: ReleaseOptions) {
  return mesh.client.releases.add(makeRelease(mesh.root, version, options));
}

/** An archive with no program in it. `make` adds to its folder, and `flags` are for tar. */
export function emptyArchive(mesh: TestMesh, make: (home: string) => void, ...flags: string[]): string {
  const folder = mkdtempSync(join(mesh.root, "archive-"));
  mkdirSync(join(folder, "muster/bin"), { recursive: true });
  for (const name of ["install.sh", "bin/muster"]) writeFileSync(join(folder, "muster", name), "");
  make(join(folder, "muster"));
  execFileSync("tar", [...flags, "-czf", `${folder}.tgz`, "-C", folder, "muster"], { stdio: "ignore" });
  return `${folder}.tgz`;
}

/** For `emptyArchive`: writes the manifest of today's version, with some changes. */
export const described = (changes: object) => (home: string) => {
  const manifest = { format: 1, version: ownVersion, arch: process.arch, glibc: "2.28", folderFormat: 1, ...changes };
  writeFileSync(join(home, "release.json"), JSON.stringify(manifest));
};

/** For a test in which no agent runs a release. With no changes, it saves the mesh from packing its own. */
export function addEmptyRelease(mesh: TestMesh, changes: object = {}) {
  return mesh.client.releases.add(emptyArchive(mesh, described(changes)));
}

/** The ways in which a release can be broken, though its command prints its version. */
export const broken = {
  crashes: { beforeAgent: 'throw new Error("a fault at start");' },
  crashesLater: { beforeAgent: 'setTimeout(() => process.kill(process.pid, "SIGSEGV"), 3000);' },
  hangs: { beforeAgent: "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100_000); process.exit(1);" },
  cannotConnect: { beforeAgent: 'process.env.MUSTER_SERVER = "127.0.0.1:1";' },
  cannotRunCommands: { files: { "lib/dist/supervisor.js": "process.exit(1);" } },
} satisfies Record<string, ReleaseOptions>;
