import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runToEnd } from "../../test/support/process.ts";
import type { Sshd } from "../../test/support/sshd.ts";

const MiB = 2 ** 20;

export function makeLarge(dir: string, sizeMiB: number): void {
  mkdirSync(dir);
  for (let i = 0; i < sizeMiB; i++) appendFileSync(join(dir, "large"), randomBytes(MiB));
}

/** 10,000 files of 1 KB in 100 folders, with new contents. */
export function makeSmall(dir: string): void {
  for (let i = 0; i < 10_000; i++) {
    mkdirSync(join(dir, `d${i % 100}`), { recursive: true });
    writeFileSync(join(dir, `d${i % 100}`, `f${i}`), randomBytes(500).toString("hex"));
  }
}

/** Copies what is in a folder, on a new connection, and syncs. */
export async function tarOverSsh(sshd: Sshd, source: string, copy: string): Promise<void> {
  const { user, host, port, identityFile, knownHostsFile } = sshd;
  const options = ["-i", identityFile, "-o", `UserKnownHostsFile=${knownHostsFile}`, "-p", String(port)];
  const ssh = ["ssh", ...options, `${user}@${host}`, `mkdir '${copy}' && tar -C '${copy}' -x`];
  const { code, stderr } = await runToEnd("sh", ["-c", 'tar -C "$0" -c . | "$@" && sync', source, ...ssh]);
  if (code !== 0) throw new Error(`the peer failed: ${stderr}`);
}
