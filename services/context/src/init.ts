import { createPublicKey, randomBytes } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { writeDurably } from "@muster/base";
import { checkFormat, readJsonFile, readTextFile, type ServiceName, serviceNames } from "@muster/protocol";
import { serviceDirFormat } from "@muster/runtime";
import { type Address, formatAddress, isDueForRenewal } from "@muster/transport";
import { CertificateAuthority, newKeyPair } from "./certificate-authority.ts";
import { hashOf, newApiToken, newUid } from "./secrets.ts";
import type { NewToken } from "./token-store.ts";

/** What `init`, which runs without Redis, leaves for the context service. */
export interface Bootstrap {
  /** The public address, which join tokens carry. */
  readonly address: string;
  readonly hosts: readonly string[];
  readonly admin: NewToken;
  /** How many times the administrator's token has been replaced. */
  readonly generation?: number;
  /** The fingerprints of the CAs that this mesh had before. */
  readonly formerCas?: readonly string[];
  readonly certificateTtlMs?: number | undefined;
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
  /** For agents' and services' certificates. Default: as before, or 30 days. */
  readonly certificateTtlMs?: number | undefined;
}

/**
 * Makes a mesh's folder: `ca.pem` and `client.json` for the administrator, and a subfolder for each
 * service. On a folder that is complete it keeps the CA, keys and token, and applies only the options. It also gives a
 * mesh of the first release its automation service.
 */
export async function initMesh({
  dir,
  address,
  hosts,
  certificateTtlMs,
}: InitOptions): Promise<"created" | "updated" | "extended" | "unchanged"> {
  const contextDir = join(dir, "context");
  const settings = { address: formatAddress(address), hosts, ...(certificateTtlMs && { certificateTtlMs }) };

  // This file is written last, so an interrupted first run simply starts again.
  if (existsSync(join(contextDir, "format"))) {
    const before = openMesh(dir);
    const after = { ...before, ...settings };
    const isSame = JSON.stringify(before) === JSON.stringify(after);
    const isExtended = await addAutomation(dir, after);
    const renewed = await certify(dir, after, (service) => !isSame || isDue(dir, service));
    if (isSame) return isExtended ? "extended" : renewed ? "updated" : "unchanged";
    if (existsSync(join(dir, "client.json"))) updateClientFile(dir, { server: after.address });
    writeJson(join(contextDir, "bootstrap.json"), after);
    return "updated";
  }

  for (const service of serviceNames) mkdirSync(join(dir, service), { recursive: true, mode: 0o700 });
  const [token, admin] = newAdmin();
  const ca = await makeCa(dir, { ...settings, admin });
  for (const service of ["job-result", "automation"]) writeDataKey(join(dir, service));
  writeJson(join(dir, "client.json"), { format: 1, server: settings.address, ca, token });
  writeJson(join(contextDir, "bootstrap.json"), { ...settings, admin } satisfies Bootstrap);
  for (const service of serviceNames.toReversed()) writeDurably(join(dir, service, "format"), `${serviceDirFormat}\n`);
  return "created";
}

/** Returns whether the service's folder had to be made. */
async function addAutomation(dir: string, bootstrap: Bootstrap): Promise<boolean> {
  const folder = join(dir, "automation");
  if (existsSync(join(folder, "format"))) return false;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeDurably(join(folder, "key.pem"), newKeyPair().key);
  writeDurably(join(folder, "ca.pem"), readTextFile(join(dir, "context", "ca.pem")), 0o644);
  await certify(dir, bootstrap, (service) => service === "automation");
  writeDataKey(folder);
  writeDurably(join(folder, "format"), `${serviceDirFormat}\n`);
  return true;
}

function writeDataKey(folder: string): void {
  writeDurably(join(folder, "data.key"), `${randomBytes(32).toString("hex")}\n`);
}

/** Renews certificates on disk, for services that were off for so long that they cannot renew over gRPC. */
export async function renewDueCertificates(dir: string, services: readonly ServiceName[]): Promise<void> {
  if (!existsSync(join(dir, "context", "format"))) return;
  await certify(dir, openMesh(dir), (service) => services.includes(service) && isDue(dir, service));
}

/**
 * Writes a new `client.json`. The context service puts its token in place of the one named "admin" when it next starts.
 */
export function replaceAdminToken(dir: string): void {
  const before = openMesh(dir);
  const [token, admin] = newAdmin();
  writeJson(join(dir, "client.json"), {
    format: 1,
    server: before.address,
    ca: readTextFile(join(dir, "context", "ca.pem")),
    token,
  });
  writeJson(join(dir, "context", "bootstrap.json"), { ...before, admin, generation: (before.generation ?? 0) + 1 });
}

/** Makes a new CA, and new keys for the services. If it is interrupted, it can be run again. */
export async function replaceCa(dir: string): Promise<void> {
  const before = openMesh(dir);
  const { fingerprint } = await CertificateAuthority.load(join(dir, "context"));
  writeJson(join(dir, "context", "bootstrap.json"), {
    ...before,
    formerCas: [...(before.formerCas ?? []), fingerprint],
  });
  const ca = await makeCa(dir, before);
  if (existsSync(join(dir, "client.json"))) updateClientFile(dir, { ca });
}

function openMesh(dir: string): Bootstrap {
  const contextDir = join(dir, "context");
  checkFormat(contextDir, readTextFile(join(contextDir, "format")).trim(), serviceDirFormat);
  return readBootstrap(contextDir);
}

function newAdmin(): [secret: string, token: NewToken] {
  const secret = newApiToken();
  return [secret, { kind: "api", name: "admin", uid: newUid(), role: "admin", hash: hashOf(secret) }];
}

/** Returns the new CA's certificate. */
async function makeCa(dir: string, bootstrap: Bootstrap): Promise<string> {
  const { key, cert } = await CertificateAuthority.generate();
  for (const service of serviceNames) {
    mkdirSync(join(dir, service), { recursive: true, mode: 0o700 });
    writeDurably(join(dir, service, "key.pem"), newKeyPair().key);
  }
  writeDurably(join(dir, "context", "ca.key"), key);
  for (const folder of ["", ...serviceNames]) writeDurably(join(dir, folder, "ca.pem"), cert, 0o644);
  await certify(dir, bootstrap, () => true);
  return cert;
}

function isDue(dir: string, service: ServiceName): boolean {
  return isDueForRenewal(readTextFile(join(dir, service, "cert.pem")));
}

/** Issues certificates to those chosen services whose keys are in this folder. Returns whether it issued any. */
async function certify(
  dir: string,
  { hosts, certificateTtlMs }: Bootstrap,
  isChosen: (service: ServiceName) => boolean,
): Promise<boolean> {
  const chosen = serviceNames.filter((service) => existsSync(join(dir, service, "key.pem")) && isChosen(service));
  for (const service of chosen) {
    const ca = await CertificateAuthority.load(join(dir, "context"), certificateTtlMs);
    const key = createPublicKey(readTextFile(join(dir, service, "key.pem")));
    writeDurably(join(dir, service, "cert.pem"), await ca.issueToService(service, key, hosts), 0o644);
  }
  return chosen.length > 0;
}

function updateClientFile(dir: string, changes: object): void {
  writeJson(join(dir, "client.json"), { ...readJsonFile(join(dir, "client.json")), ...changes });
}

function writeJson(path: string, value: object): void {
  writeDurably(path, `${JSON.stringify(value, null, 2)}\n`);
}
