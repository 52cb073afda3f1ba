import { createWriteStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { agentFolderFormat, MusterError } from "@muster/protocol";
import tar from "tar-stream";
import { type Needs, needsOf } from "./elf.ts";
import { packageJsonIn, sourcesOf } from "./files.ts";
import { archiveFormat, type Manifest } from "./manifest.ts";

export interface PackOptions {
  /** The folder that holds `dist`. */
  readonly root: string;
  /** The Node to carry. */
  readonly node: string;
  readonly warn?: (message: string) => void;
}

/** The parts of glibc and of GCC's runtime. The Node project's own builds need no other library. */
const commonLibraries = /^(ld-linux|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|atomic)\.so)/;

/** Why this Node would not run on another machine, if it would not. */
export function whyNotPortable(node: string, needs = needsOf(node)): string | undefined {
  if (needs === undefined) return `${node} is not a Linux program for x64 or arm64`;
  if (needs.glibc === undefined) return `${node} is not built for glibc`;
  const library = needs.libraries.find((name) => !commonLibraries.test(name));
  return library && `${node} needs ${library}, which other machines may lack`;
}

/** Writes the archive of a release. `pathOf` is given what the archive is going to be. */
export async function packRelease(
  { root, node, warn }: PackOptions,
  pathOf: (manifest: Manifest) => string,
): Promise<string> {
  const needs = needsOf(node);
  const problem = whyNotPortable(node, needs);
  if (problem) throw new MusterError("FAILED_PRECONDITION", `${problem}: use one of the Node project's own builds`);
  const { arch, glibc } = needs as Needs & { glibc: string };
  const { version, dependencies } = packageJsonIn(root);
  const manifest: Manifest = { format: archiveFormat, version, arch, glibc, folderFormat: agentFolderFormat };
  const sources = sourcesOf(root, node, arch);
  if (!sources.has("lib/LICENSE.node"))
    warn?.("Node's licence was not found beside it: add that before you pass the archive on");
  const archive = tar.pack();
  const folders = new Set<string>();
  const { mtime } = await stat(`${root}/dist/muster.js`);

  /** Modes are set here, since whoever made the files may have had a umask that shuts other users out. */
  async function add(path: string, content: Buffer | string, isProgram = false): Promise<void> {
    const name = `muster/${path}`;
    for (const { index } of name.matchAll(/\//g)) {
      const folder = name.slice(0, index + 1);
      if (!folders.has(folder)) archive.entry({ name: folder, type: "directory", mode: 0o755, mtime });
      folders.add(folder);
    }
    await new Promise<void>((resolve, reject) =>
      archive.entry({ name, mode: isProgram ? 0o755 : 0o644, mtime }, content, (error) =>
        error ? reject(error) : resolve(),
      ),
    );
  }

  async function addAll(): Promise<void> {
    await add("release.json", `${JSON.stringify(manifest, null, 2)}\n`);
    await add("lib/package.json", `${JSON.stringify({ type: "module", version, dependencies }, null, 2)}\n`);
    for (const [path, source] of sources)
      await add(path, await readFile(source), path === "bin/muster" || ((await stat(source)).mode & 0o100) !== 0);
    archive.finalize();
  }

  const path = pathOf(manifest);
  const written = pipeline(archive, createGzip({ level: 4 }), createWriteStream(path));
  addAll().catch((error: Error) => archive.destroy(error));
  await written;
  return path;
}
