import { createHash, randomBytes } from "node:crypto";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";

/** Makers of empty folders and of files, which go with the mesh. */
export function scratchFiles(mesh: () => { readonly root: string }) {
  const scratch = (): string => mkdtempSync(join(mesh().root, "files-"));
  function file(content: Buffer | string): string {
    const path = join(scratch(), "file");
    writeFileSync(path, content);
    return path;
  }
  return { scratch, file };
}

/** Makes a folder with everything awkward that a real one can hold. */
export function makeTree(root: string): string {
  mkdirSync(`${root}/sub/deep/empty`, { recursive: true });
  for (const name of ["plain", "-rf", " a b ", "new\nline", "é€😀", "$(id)'\"\\*", "..."])
    writeFileSync(`${root}/${name}`, name);
  writeFileSync(Buffer.concat([Buffer.from(`${root}/latin`), Buffer.of(0xe9, 0xff)]), "not UTF-8");
  writeFileSync(`${root}/sub/nothing`, "");
  writeFileSync(`${root}/sub/run`, "#!/bin/sh\n", { mode: 0o750 });
  writeFileSync(`${root}/sub/deep/large`, randomBytes(3_000_000), { mode: 0o600 });
  symlinkSync("sub/run", `${root}/link`);
  symlinkSync("/no/such/place", `${root}/sub/dangling`);
  symlinkSync("..", `${root}/sub/up`);
  chmodSync(`${root}/sub/deep`, 0o710);
  return root;
}

/** A line for everything under `root`, with its mode and its content's hash or its target. */
export function describeTree(root: string, path = Buffer.alloc(0)): string[] {
  const full = Buffer.concat([Buffer.from(root), path]);
  const info = lstatSync(full);
  const line = `${JSON.stringify(path.toString("latin1"))} ${info.mode.toString(8)}`;
  if (info.isSymbolicLink()) return [`${line} ${readlinkSync(full)}`];
  if (info.isFile()) return [`${line} ${createHash("sha256").update(readFileSync(full)).digest("hex")}`];
  const names = readdirSync(full, "buffer").sort(Buffer.compare);
  return [line, ...names.flatMap((name) => describeTree(root, Buffer.concat([path, Buffer.from("/"), name])))];
}
