import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { type Address, checkFormat, formatAddress, readTextFile, serviceNames, writeDurably } from "@muster/protocol";
import { serviceDirFormat } from "@muster/runtime";
import { CertificateAuthority } from "./certificate-authority.ts";
import { hashOf, newApiToken, newUid } from "./secrets.ts";
import type { NewToken } from "./token-store.ts";

/** What `init`, which runs without Redis, leaves for the context service. */
export interface Bootstrap {
  /** The public address, which join tokens carry. */
  readonly address: string;
  readonly hosts: readonly string[];
  readonly admin: NewToken;
}

export function readBootstrap(contextDir: string): Bootstrap {
  return JSON.parse(readTextFile(join(contextDir, "bootstrap.json")));
}

export interface InitOptions {
  readonly dir: string;
  /** Where clients and agents reach the publisher. */
  readonly address: Address;
  /** Every name of the publisher. */
  readonly hosts: readonly string[];
}

/**
 * Makes a mesh's folder: `ca.pem` and `client.json` for the administrator, and a subfolder for each
 * service. On a folder that is complete it keeps the CA, keys and token, and applies only the names.
 */
export async function initMesh({ dir, address, hosts }: InitOptions): Promise<"created" | "updated" | "unchanged"> {
  const contextDir = join(dir, "context");
  const names = { address: formatAddress(address), hosts };
  const writeJson = (path: string, value: object): void => writeDurably(path, `${JSON.stringify(value, null, 2)}\n`);

  // This file is written last, so an interrupted first run simply starts again.
  if (existsSync(join(contextDir, "format"))) {
    checkFormat(contextDir, readTextFile(join(contextDir, "format")).trim(), serviceDirFormat);
    const before = readBootstrap(contextDir);
    if (before.address === names.address && before.hosts.join() === hosts.join()) return "unchanged";
    await writeIdentity(await CertificateAuthority.load(contextDir), dir, "publisher", hosts);
    const clientFile = join(dir, "client.json");
    if (existsSync(clientFile))
      writeJson(clientFile, { ...JSON.parse(readTextFile(clientFile)), server: names.address });
    writeJson(join(contextDir, "bootstrap.json"), { ...before, ...names });
    return "updated";
  }

  for (const service of serviceNames) mkdirSync(join(dir, service), { recursive: true, mode: 0o700 });
  const { key, cert } = await CertificateAuthority.generate();
  writeDurably(join(contextDir, "ca.key"), key);
  for (const folder of ["", ...serviceNames]) writeDurably(join(dir, folder, "ca.pem"), cert, 0o644);
  const ca = await CertificateAuthority.load(contextDir);
  for (const service of serviceNames) await writeIdentity(ca, dir, service, service === "publisher" ? hosts : []);
  writeDurably(join(dir, "job-result", "data.key"), `${randomBytes(32).toString("hex")}\n`);

  const token = newApiToken();
  const admin: NewToken = { kind: "api", name: "admin", uid: newUid(), role: "admin", hash: hashOf(token) };
  writeJson(join(dir, "client.json"), { format: 1, server: names.address, ca: cert, token });
  writeJson(join(contextDir, "bootstrap.json"), { ...names, admin } satisfies Bootstrap);
  for (const service of serviceNames.toReversed()) writeDurably(join(dir, service, "format"), `${serviceDirFormat}\n`);
  return "created";
}

async function writeIdentity(
  ca: CertificateAuthority,
  dir: string,
  service: (typeof serviceNames)[number],
  hosts: readonly string[],
): Promise<void> {
  const { key, cert } = await ca.issueToService(service, [...new Set([...hosts, "localhost", "127.0.0.1", "::1"])]);
  writeDurably(join(dir, service, "key.pem"), key);
  writeDurably(join(dir, service, "cert.pem"), cert, 0o644);
}
