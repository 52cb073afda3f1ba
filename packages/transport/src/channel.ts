import * as grpc from "@grpc/grpc-js";
import { messageOf } from "@muster/base";
import {
  type ApiName,
  checkingApiLevel,
  definitionOf,
  errorCodes,
  MusterError,
  type ServiceName,
} from "@muster/protocol";
import { formatAddress } from "./address.ts";
import { type CallOptions, type Stub, stubMethod } from "./calls.ts";
import { withOwnConnector } from "./connector.ts";
import { tlsNameOf } from "./credentials.ts";
import { type DialTarget, dialTargetOf } from "./dial-target.ts";
import { decodeErrorInfo, errorInfoTrailer } from "./error-info.ts";

/** Marks a status that a muster service chose, and that the transport did not make up. */
export const errorTrailer = "muster-error";

/** Options for both ends of every connection. Each end notices a silent peer within 16 s. */
export const connectionOptions = {
  "grpc.keepalive_time_ms": 8000,
  "grpc.keepalive_timeout_ms": 8000,
  "grpc.enable_channelz": 0,
} as const;

/** Room for the ids of the largest job. What the public may send is limited to gRPC's usual 4 MiB. */
export const largestMessageBytes = 64 * 1024 * 1024;

/** HTTP/2's flow-control window: large enough to fill a fast link that has some delay. */
export const http2WindowBytes = 4 * 1024 * 1024;

const clientOptions = {
  ...connectionOptions,
  "grpc.max_receive_message_length": largestMessageBytes,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.dns_min_time_between_resolutions_ms": 1000,
  // Otherwise each host name costs a DNS TXT query.
  "grpc.service_config_disable_resolution": 1,
  "grpc.use_local_subchannel_pool": 1,
  "grpc.enable_retries": 0,
  "grpc.enable_http_proxy": 0,
} as const;

export interface ChannelOptions {
  /** See `dialTargetOf`. */
  readonly address: string;
  /** The service that must be at that address. */
  readonly service: ServiceName;
  /** The mesh's CA, as PEM. Nothing else is trusted. */
  readonly ca: string;
  /** As a function, it is asked before each call, and a renewed certificate then gets a new connection. */
  readonly identity?: KeyPair | (() => KeyPair);
  readonly token?: string;
  /** Whether HTTPS_PROXY counts. */
  readonly useProxy?: boolean;
  /** How much of one stream is buffered before the caller reads it. Default: `http2WindowBytes`. */
  readonly receiveWindowBytes?: number;
  /** Whether a busy publisher may let other connections in first. */
  readonly mayWait?: boolean;
  /** Sent with every call. */
  readonly traceparent?: string | undefined;
}

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** Reading a key and its certificates takes longer than a handshake. A key pair is only ever used with its own CA. */
const credentialsByPair = new WeakMap<KeyPair, grpc.ChannelCredentials>();

function credentialsOf(ca: string, pair: KeyPair | undefined): grpc.ChannelCredentials {
  if (pair === undefined) return grpc.credentials.createSsl(Buffer.from(ca));
  const credentials =
    credentialsByPair.get(pair) ??
    grpc.credentials.createSsl(Buffer.from(ca), Buffer.from(pair.key), Buffer.from(pair.cert));
  credentialsByPair.set(pair, credentials);
  return credentials;
}

/** A TLS connection to one service, which opens on first use and again whenever it breaks. */
export class Channel {
  /** Whether TCP has ever got through, whatever came of that. */
  hasConnected = false;
  readonly #options: ChannelOptions;
  readonly #target: DialTarget;
  readonly #peer: string;
  #current: { readonly client: grpc.Client; readonly cert: string | undefined } | undefined;
  #closed = false;

  constructor(options: ChannelOptions) {
    const { address, service, useProxy } = options;
    this.#options = options;
    this.#target = dialTargetOf(address, useProxy);
    this.#peer = `${service === "publisher" ? "the mesh" : `the ${service} service`} at ${this.#target.name}`;
  }

  stub<Api extends ApiName>(name: Api): Stub<Api> {
    const methods = Object.entries(definitionOf(name)).map(([rpc, method]) => [
      rpc,
      checkingApiLevel(name, rpc, method.responseStream, this.method(method)),
    ]);
    return Object.fromEntries(methods);
  }

  /** One RPC as a function, for an API that is not muster's own. */
  method(definition: grpc.MethodDefinition<unknown, unknown>): unknown {
    return stubMethod(definition, {
      client: () => this.#client(),
      metadata: (options) => this.#metadata(options),
      explain: (error, wasSent) => this.#explain(error, wasSent),
    });
  }

  close(): void {
    this.#closed = true;
    this.#current?.client.close();
  }

  #client(): grpc.Client {
    if (this.#closed) throw new MusterError("CANCELLED", `the connection to ${this.#peer} was closed`);
    const { identity, ca, service, mayWait } = this.#options;
    const pair = typeof identity === "function" ? identity() : identity;
    if (this.#current && this.#current.cert === pair?.cert) return this.#current.client;
    // Closing the old client lets its calls finish, but would fail a call that is still waiting for a connection.
    const { client: old } = this.#current ?? {};
    if (old) setTimeout(() => old.close(), 30_000).unref();
    const onConnected = (): void => {
      this.hasConnected = true;
    };
    const credentials = withOwnConnector(credentialsOf(ca, pair), { ...this.#target, mayWait, onConnected });
    const options = {
      ...clientOptions,
      "grpc-node.flow_control_window": this.#options.receiveWindowBytes ?? http2WindowBytes,
      "grpc.ssl_target_name_override": tlsNameOf(service),
    };
    this.#current = {
      client: new grpc.Client(`dns:${formatAddress(this.#target.firstHop)}`, credentials, options),
      cert: pair?.cert,
    };
    return this.#current.client;
  }

  #metadata({ metadata: extra }: CallOptions): grpc.Metadata {
    const { token, traceparent } = this.#options;
    const metadata = new grpc.Metadata();
    if (token !== undefined) metadata.set("authorization", `Bearer ${token}`);
    for (const [key, value] of Object.entries({ traceparent, ...extra })) if (value) metadata.set(key, value);
    return metadata;
  }

  /** However a connection fails, the caller sees UNAVAILABLE and the address. */
  #explain(cause: unknown, wasSent: boolean): MusterError {
    const { code: number, details = messageOf(cause), metadata } = cause as Partial<grpc.ServiceError>;
    const code = errorCodes[number ?? grpc.status.UNAVAILABLE] ?? "UNKNOWN";
    const deliberate = metadata?.get(errorTrailer).length || ["RESOURCE_EXHAUSTED", "UNIMPLEMENTED"].includes(code);
    if (deliberate && code !== "OK") {
      return new MusterError(code, details, decodeErrorInfo(metadata?.get(errorInfoTrailer)[0] as Buffer | undefined));
    }
    // This only shortens grpc-js's sentence for the reader.
    const problem =
      code === "DEADLINE_EXCEEDED"
        ? "it did not answer in time"
        : details.replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note:.*$/gs, "");
    const reason = wasSent ? undefined : "not_sent";
    return new MusterError("UNAVAILABLE", `cannot reach ${this.#peer}: ${problem}`, { cause, reason });
  }
}
