import { invalid, MusterError } from "@muster/protocol";
import { parseAddress } from "@muster/transport";
import { Cluster, Command, Redis } from "ioredis";
import { hasRedisCode, isDatabaseRefused } from "./errors.ts";
import { clusterTls, sentinelTls, tlsFor } from "./tls.ts";

export interface RedisSettings {
  readonly url: string;
  /** For a URL that has none. */
  readonly password?: string | undefined;
  /** For TLS, as PEM. Default: the CAs that Node trusts. */
  readonly ca?: string | undefined;
  /** How many replicas must have a write before it counts. Default: 1 with Sentinel or Cluster, else none. */
  readonly replicas?: number | undefined;
}

export type RedisClient = Redis | Cluster;

/** Where Redis is, whichever way it is run. */
export interface RedisTarget {
  /** For messages. It has no password. */
  readonly name: string;
  readonly replicas: number;
  connect(): RedisClient;
}

const retryStrategy = (attempt: number): number => Math.min(attempt * 50, 500);

const common = {
  protocol: 2,
  // A script that may have run must not be sent again behind its caller's back, nor wait in a queue.
  enableOfflineQueue: false,
  autoResendUnfulfilledCommands: false,
  autoResubscribe: false,
  maxRetriesPerRequest: 0,
  retryStrategy,
  connectTimeout: 3000,
  socketTimeout: 5000,
  maxLoadingRetryTime: 200,
  disconnectTimeout: 100,
} as const;

const forms =
  "redis://:PASSWORD@HOST:PORT, unix:///PATH, redis+sentinel://HOST:PORT,HOST:PORT/MASTER or redis+cluster://HOST:PORT,HOST:PORT, " +
  "with rediss for TLS";

export function findRedis({ url, password: given, ca, replicas }: RedisSettings): RedisTarget {
  const [, scheme, kind, login = "", hosts, master] =
    /^(rediss?)\+(sentinel|cluster):\/\/(?:(.*)@)?([^/@?]+)\/?([\w.-]*)$/.exec(url) ?? [];
  const isSecure = url.startsWith("rediss");
  if (ca && !isSecure) throw invalid("a CA is for Redis over TLS: begin its URL with rediss");
  checkEscapes(url);

  if (scheme === undefined || hosts === undefined) {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    if (!parsed || !["redis:", "rediss:", "unix:"].includes(parsed.protocol))
      throw invalid(`the Redis URL must look like ${forms}`);
    const path = parsed.protocol === "unix:" ? decodeURIComponent(parsed.pathname) : undefined;
    if (path === undefined && !/^(\/\d*)?\/?$/.test(parsed.pathname))
      throw invalid("in the Redis URL, only a database's number may follow the port");
    const options = { ...common, ...(isSecure && { tls: tlsFor(parsed.hostname, ca) }), password: given };
    return {
      name: `Redis at ${path ?? parsed.host}`,
      replicas: replicas ?? 0,
      connect: () =>
        path === undefined ? inItsDatabaseOnly(new Redis(url, options)) : new Redis({ ...options, path }),
    };
  }

  const [username, ...rest] = login.split(":").map(decodeURIComponent);
  const password = rest.join(":") || given;
  const options = { ...common, username: username || undefined, password };
  const nodes = hosts.split(",").map((host) => parseAddress(host, kind === "sentinel" ? 26_379 : 6379));
  if ((kind === "sentinel") !== Boolean(master)) throw invalid(`the Redis URL must look like ${forms}`);
  const throughSentinel = (): Redis =>
    new Redis({
      ...options,
      name: master,
      sentinels: nodes,
      // A sentinel that has no password ignores it.
      sentinelPassword: password,
      sentinelRetryStrategy: retryStrategy,
      sentinelCommandTimeout: 2000,
      failoverDetector: true,
      reconnectOnError: (error) => hasRedisCode(error, "READONLY"),
      ...(isSecure && sentinelTls(ca)),
    });
  const toCluster = (): Cluster =>
    new Cluster(isSecure ? nodes.map((node) => ({ ...node, tls: tlsFor(node.host, ca) })) : nodes, {
      redisOptions: options,
      enableOfflineQueue: false,
      clusterRetryStrategy: retryStrategy,
      // 0 means that what was under way when a node's connection broke is not sent again.
      retryDelayOnFailover: 0,
      retryDelayOnClusterDown: 0,
      slotsRefreshInterval: 1000,
      // A certificate names the host, and not its address.
      dnsLookup: (host, found) => found(null, host),
      ...(isSecure && clusterTls(ca)),
    });
  return {
    name: `Redis ${kind} at ${hosts}`,
    replicas: replicas ?? 1,
    connect: kind === "sentinel" ? throughSentinel : toCluster,
  };
}

function checkEscapes(url: string): void {
  try {
    decodeURIComponent(url);
  } catch {
    throw invalid("the Redis URL has a % that begins no character: write a percent sign as %25");
  }
}

/** If SELECT fails, ioredis would go on in database 0, which may be another mesh's. */
function inItsDatabaseOnly(client: Redis): Redis {
  return client.on("error", (error) => isDatabaseRefused(error) && client.disconnect(true));
}

/** Has the commands of this turn of the event loop go in one write. Redis then syncs its disk once for them all. */
export function gatherWrites(client: RedisClient): void {
  if (!(client instanceof Redis) || client.status !== "ready" || client.stream.writableCorked) return;
  const { stream } = client;
  stream.cork();
  process.nextTick(() => stream.uncork());
}

/** Whether this side has begun to close the connection. */
export const isEnding = (client: RedisClient): boolean => client instanceof Redis && client.stream?.writableEnded;

/**
 * The connection to the server that has this key. A cluster's own client would send a redirected command on
 * to another node, apart from the commands that were pipelined with it.
 */
export function masterOf(client: RedisClient, key: string): Redis {
  if (client instanceof Redis) return client;
  const [address] = client.slots[new Command("get", [key]).getSlot() ?? 0] ?? [];
  const master = client.nodes("master").find(({ options: { host, port } }) => `${host}:${port}` === address);
  if (master === undefined) throw new MusterError("UNAVAILABLE", "no node of the Redis cluster has the mesh's keys");
  return master;
}

/**
 * How many clients listen on each channel. PUBLISH says so, and needs no right that muster does not have already. In a
 * cluster it counts one node's clients, so every node is asked. A node that does not answer has none.
 */
export async function countListeners(client: RedisClient, channels: readonly string[]): Promise<number[]> {
  const ask = (node: Redis) => node.pipeline(channels.map((channel) => ["publish", channel, ""])).exec();
  const replies = await Promise.all((client instanceof Redis ? [client] : client.nodes("all")).map(ask));
  return channels.map((_, i) => replies.reduce((sum, reply) => sum + Number(reply?.[i]?.[1] ?? 0), 0));
}
