import type { Terminal, TunnelPolicy, TunnelReason } from "@muster/protocol";
import { type RedisConnection, Script } from "@muster/runtime";
import claimLua from "../lua/claim-tunnel.lua";
import endLua from "../lua/end-tunnel.lua";
import expireLua from "../lua/expire-tunnels.lua";
import findLua from "../lua/find-tunnels.lua";
import listLua from "../lua/list-tunnels.lua";
import locateLua from "../lua/locate-agent.lua";
import registerLua from "../lua/register-tunnel.lua";
import reportLua from "../lua/report-tunnels.lua";

export interface Ending {
  readonly reason: TunnelReason;
  readonly error: string;
  readonly exitCode?: number | undefined;
}

export interface NewTunnel {
  readonly id: string;
  readonly function: string;
  readonly member: string;
  readonly memberUid: string;
  /** The member's own uid, or its gateway's. */
  readonly agentUid: string;
  readonly user: string;
  readonly destination: string;
  readonly who: string;
  readonly ownerUid: string;
  readonly address: string;
  /** Of the key with which it is resumed. */
  readonly keyHash: string;
  readonly home: string;
  readonly policy: TunnelPolicy;
  readonly terminal: Terminal | null;
  /** What to say if it closes for being idle. */
  readonly idleError: string;
}

export interface StoredTunnel extends NewTunnel {
  /** Its place in the listings. */
  readonly position: string;
  readonly openedAt: number;
  readonly durationMs: number;
  readonly epoch: number;
  readonly attached: boolean;
  readonly bytesIn: number;
  readonly bytesOut: number;
  readonly recordingIncomplete?: boolean;
  readonly ending?: Ending;
}

export interface Report extends Pick<StoredTunnel, "id" | "epoch" | "attached" | "bytesIn" | "bytesOut"> {
  readonly recordingIncomplete: boolean;
  readonly ending: Ending | undefined;
}

export interface Claimed {
  readonly tunnel: StoredTunnel;
  readonly agentPublisher: string;
}

type Claim = Pick<NewTunnel, "id" | "ownerUid" | "keyHash" | "home" | "address">;
type Listing = { index: "open" | "recorded"; after: string; count: number };

const locate = new Script<{ uid: string }, string>(locateLua).unreplicated();
const register = new Script<{ tunnel: NewTunnel; env: string }, [string, string]>(registerLua);
const claim = new Script<Claim, [string, string] | null>(claimLua);
const report = new Script<{ reports: Report[] }, [string, number, string][]>(reportLua);
const end = new Script<{ id: string; ending: Ending }, null>(endLua);
const expire = new Script<object, number>(expireLua).unreplicated();
const find = new Script<{ prefix: string; count: number }, string[]>(findLua).unreplicated();
const list = new Script<Listing, string[]>(listLua).unreplicated();

const toClaimed = ([json, agentPublisher]: [string, string]): Claimed => ({ tunnel: JSON.parse(json), agentPublisher });

/** The records of tunnels in Redis. Their openings and closings go to the audit log in the same scripts. */
export class TunnelStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  /** Empty if the agent is away, or its publisher has given no address. */
  publisherOf(uid: string): Promise<string> {
    return this.#redis.run(locate, { uid });
  }

  async register(tunnel: NewTunnel, env: string): Promise<Claimed> {
    return toClaimed(await this.#redis.run(register, { tunnel, env }));
  }

  async claim(request: Claim): Promise<Claimed | undefined> {
    const reply = await this.#redis.run(claim, request);
    return reply === null ? undefined : toClaimed(reply);
  }

  /** Returns the tunnels that the home must let go of. One with no `ending` has moved to another home. */
  async report(reports: Report[]): Promise<Pick<Report, "id" | "epoch" | "ending">[]> {
    const verdicts = await this.#redis.run(report, { reports });
    return verdicts.map(([id, epoch, verdict]) => ({
      id,
      epoch,
      ending: verdict === "moved" ? undefined : JSON.parse(verdict),
    }));
  }

  async end(id: string, ending: Ending): Promise<void> {
    await this.#redis.run(end, { id, ending });
  }

  async find(prefix: string, count = 1): Promise<StoredTunnel[]> {
    return (await this.#redis.run(find, { prefix, count })).map((json) => JSON.parse(json));
  }

  async list(listing: Listing): Promise<StoredTunnel[]> {
    return (await this.#redis.run(list, listing)).map((json) => JSON.parse(json));
  }

  async expire(): Promise<void> {
    while ((await this.#redis.run(expire, {})) === 1);
  }
}
