import { createPublicKey, generateKeyPairSync, X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import {
  Channel,
  checkFormat,
  checkName,
  fingerprintOf,
  formatJoinToken,
  hasCode,
  invalid,
  type JoinToken,
  parseAddress,
  parseJoinToken,
  readJsonFile,
  readTextFile,
  writeDurably,
} from "@muster/protocol";
import { fetchCa } from "./pin-ca.ts";

/** The version of the agent's folder, its journal included. */
const folderFormat = 1;

export interface JoinOptions {
  readonly dir: string;
  /** Needed the first time only. */
  readonly joinToken?: string | undefined;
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
  readonly cert: string;
  readonly key: string;
}

type Stored = Omit<Membership, "key"> & { readonly format: number };

/** Reads the agent's identity from its folder, joining first if it has none. */
export async function membershipOf(options: JoinOptions, signal: AbortSignal): Promise<Membership> {
  const { dir, id, joinToken, servers } = options;
  for (const server of servers ?? []) parseAddress(server);
  const [path, keyPath] = [join(dir, "agent.json"), join(dir, "key.pem")];
  const token = joinToken === undefined ? undefined : parseJoinToken(joinToken.trim());

  if (!existsSync(path)) {
    if (token === undefined) {
      throw invalid(`the agent in ${dir} has not joined a mesh: give --join a token from \`muster token create join\``);
    }
    const joined = await joinMesh(token, id ?? hostname(), servers ?? [token.address], keyPath, signal);
    writeDurably(path, `${JSON.stringify(joined, null, 2)}\n`);
  }

  const stored = readJsonFile(path) as unknown as Stored;
  checkFormat(dir, stored.format, folderFormat);
  if (id !== undefined && id !== stored.id) {
    throw invalid(`the folder ${dir} belongs to ${stored.id}, not ${id}: use another --dir for another member`);
  }
  if (token && token.caFingerprint !== fingerprintOf(new X509Certificate(stored.ca))) {
    throw invalid(`the folder ${dir} belongs to another mesh than this token's: use another --dir to join this one`);
  }
  return { ...stored, servers: servers ?? stored.servers, key: readTextFile(keyPath) };
}

async function joinMesh(
  token: JoinToken,
  id: string,
  servers: readonly string[],
  keyPath: string,
  signal: AbortSignal,
): Promise<Stored> {
  checkName("the id", id);
  // The key is kept before it is used, so that a join whose answer is lost can be repeated.
  if (!existsSync(keyPath)) {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    writeDurably(keyPath, String(privateKey.export({ type: "pkcs8", format: "pem" })));
  }
  const publicKeyPem = String(createPublicKey(readTextFile(keyPath)).export({ type: "spki", format: "pem" }));

  let failure: unknown;
  for (const address of servers) {
    let channel: Channel | undefined;
    try {
      const ca = await fetchCa(address, token.caFingerprint, signal);
      channel = new Channel({ address, service: "publisher", ca });
      const request = { token: formatJoinToken(token), id, publicKeyPem };
      const { certificatePem } = await channel.stub("ContextService").Join(request, { signal });
      return { format: folderFormat, id, servers, ca, cert: certificatePem };
    } catch (error) {
      if (!hasCode(error, "UNAVAILABLE")) throw error;
      failure = error;
    } finally {
      channel?.close();
    }
  }
  throw failure;
}
