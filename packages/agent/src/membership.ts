import { createPublicKey, generateKeyPairSync, X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { Backoff, messageOf, writeDurably } from "@muster/base";
import {
  agentFolderFormat,
  checkFormat,
  checkName,
  hasCode,
  invalid,
  readJsonFile,
  readTextFile,
} from "@muster/protocol";
import {
  Channel,
  dialTargetOf,
  expiryOf,
  fingerprintOf,
  formatJoinToken,
  type JoinToken,
  parseJoinToken,
} from "@muster/transport";
import type { Logger } from "pino";
import { fetchCa } from "./pin-ca.ts";

export interface JoinOptions {
  readonly dir: string;
  /** Needed the first time only. */
  readonly joinToken?: string | undefined;
  /** Join again, as the same member, if the token names another CA than the folder does. */
  readonly rejoin?: boolean | undefined;
  readonly log: Logger;
  /** Default: the host name. */
  readonly id?: string | undefined;
  /** Tried in turn, in place of the address that the agent joined with. */
  readonly servers?: readonly string[] | undefined;
}

/** All that an agent needs to connect. Certificates and the key are PEM. */
export interface Membership {
  readonly id: string;
  readonly servers: readonly string[];
  readonly ca: string;
  /** Replaced at each renewal. */
  cert: string;
  readonly key: string;
}

type StoredMembership = Omit<Membership, "key"> & { readonly format: number };

/** Reads the agent's identity from its folder, joining first if it has none. */
export async function membershipOf(options: JoinOptions, signal: AbortSignal): Promise<Membership> {
  const { dir, id, joinToken, servers, rejoin, log } = options;
  for (const server of servers ?? []) dialTargetOf(server, true);
  const [path, keyPath] = [join(dir, "agent.json"), join(dir, "key.pem")];
  const token = joinToken === undefined ? undefined : parseJoinToken(joinToken.trim());

  const joinAs = async (
    member: string,
    given: JoinToken,
    known: readonly string[] = [given.address],
  ): Promise<StoredMembership> => {
    const joined = await retryWhileRateLimited(
      () => joinMesh(given, member, servers ?? known, keyPath, signal),
      log,
      signal,
    );
    store(dir, joined);
    return joined;
  };

  if (!existsSync(path)) {
    if (token === undefined) {
      throw invalid(`the agent in ${dir} has not joined a mesh: give --join a token from \`muster token create join\``);
    }
    await joinAs(id ?? hostname(), token);
  }

  let stored = readJsonFile(path) as unknown as StoredMembership;
  checkFormat(dir, stored.format, agentFolderFormat);
  if (id !== undefined && id !== stored.id) {
    throw invalid(`the folder ${dir} belongs to ${stored.id}, not ${id}: use another --dir for another member`);
  }
  if (token && token.caFingerprint !== fingerprintOf(new X509Certificate(stored.ca))) {
    const advice = "use another --dir to join this one, or --rejoin if its CA was replaced";
    if (!rejoin) throw invalid(`the folder ${dir} belongs to another mesh than this token's: ${advice}`);
    stored = await joinAs(stored.id, token, stored.servers);
  } else if (token && hasExpired(stored)) {
    // A failed join is not fatal: the token may be the old one from the first join, or the agent's clock may be wrong.
    stored = await joinAs(stored.id, token, stored.servers).catch((error: unknown) => {
      log.warn(`its certificate has expired, and it cannot join again: ${messageOf(error)}`);
      return stored;
    });
  }
  return { ...stored, servers: servers ?? stored.servers, key: readTextFile(keyPath) };
}

export function hasExpired({ cert }: Pick<Membership, "cert">): boolean {
  return expiryOf(cert).getTime() < Date.now();
}

/** Gets a new certificate for the same key, and stores it. */
export async function renew(
  dir: string,
  membership: Membership,
  channel: Channel,
  signal: AbortSignal,
): Promise<string> {
  const request = { publicKeyPem: publicKeyOf(membership.key) };
  const { certificatePem: cert } = await channel.stub("ContextService").RenewCertificate(request, { signal });
  membership.cert = cert;
  store(dir, { ...(readJsonFile(join(dir, "agent.json")) as unknown as StoredMembership), cert });
  return cert;
}

function store(dir: string, stored: StoredMembership): void {
  writeDurably(join(dir, "agent.json"), `${JSON.stringify(stored, null, 2)}\n`);
}

function publicKeyOf(key: string): string {
  return String(createPublicKey(key).export({ type: "spki", format: "pem" }));
}

/** The mesh limits the rate of joins, so a large fleet has to wait its turn. */
async function retryWhileRateLimited(
  attempt: () => Promise<StoredMembership>,
  log: Logger,
  signal: AbortSignal,
): Promise<StoredMembership> {
  for (const backoff = new Backoff(1000, 30_000); ; await backoff.wait(signal)) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, "RESOURCE_EXHAUSTED")) throw error;
      log.warn(`cannot join yet: ${messageOf(error)}`);
    }
  }
}

async function joinMesh(
  token: JoinToken,
  id: string,
  servers: readonly string[],
  keyPath: string,
  signal: AbortSignal,
): Promise<StoredMembership> {
  checkName("the id", id);
  // The key is stored before it is used, so that a join whose answer is lost can be repeated.
  if (!existsSync(keyPath)) {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    writeDurably(keyPath, String(privateKey.export({ type: "pkcs8", format: "pem" })));
  }
  const publicKeyPem = publicKeyOf(readTextFile(keyPath));

  let failure: unknown;
  for (const address of servers) {
    let channel: Channel | undefined;
    try {
      const ca = await fetchCa(address, token.caFingerprint, signal);
      channel = new Channel({ address, service: "publisher", ca, useProxy: true });
      const request = { token: formatJoinToken(token), id, publicKeyPem };
      const { certificatePem } = await channel.stub("ContextService").Join(request, { signal });
      return { format: agentFolderFormat, id, servers, ca, cert: certificatePem };
    } catch (error) {
      if (!hasCode(error, "UNAVAILABLE")) throw error;
      failure = error;
    } finally {
      channel?.close();
    }
  }
  throw failure;
}
