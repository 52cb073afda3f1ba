import { setMaxListeners } from "node:events";
import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import * as grpc from "@grpc/grpc-js";
import { messageOf, Notifier } from "@muster/base";
import { type ApiName, definitionOf, fullNameOf, MusterError } from "@muster/protocol";
import { type Address, connectionOptions, formatAddress } from "@muster/transport";
import { HealthImplementation } from "grpc-health-check";
import type { Caller, Identified } from "../calls/caller.ts";
import type { ServedApis } from "../calls/handlers.ts";
import type { IncomingCall } from "../calls/incoming-call.ts";
import { CallPipeline, type PipelineOptions } from "../calls/pipeline.ts";
import type { HealthParts } from "../health.ts";
import type { Identity } from "../identity.ts";
import { demultiplexer } from "../multiplex/demultiplexer.ts";
import { listenersOf, widenConnections, widenStreams } from "./flow-control.ts";
import { type GrpcCall, toIncomingCall } from "./grpc-call.ts";
import { queueAgentsHandshakes } from "./handshake-queue.ts";
import { addReflection } from "./reflection.ts";
import { MeshCredentials } from "./server-credentials.ts";

export interface ServerOptions extends PipelineOptions {
  readonly identity: Identity;
  readonly apis: ServedApis;
  readonly maxRequestBytes: number;
}

/** Whoever can open the debug socket can read the service's key too, so it needs no token. */
const socketOwner: Caller = { kind: "token", uid: "debug-socket", name: "debug-socket", role: "admin" };

/** Serves handlers over gRPC, through the call pipeline, with reflection and health. */
export class Server {
  readonly #options: ServerOptions;
  readonly #pipeline: CallPipeline;
  readonly #credentials: MeshCredentials;
  readonly #webSocketClosers: (() => void)[] = [];
  readonly #apis: ServedApis;
  readonly #stopping = new AbortController();
  readonly #health = new HealthImplementation();
  readonly #listeners: grpc.Server[] = [];
  #closing: Promise<void> | undefined;

  constructor(options: ServerOptions) {
    this.#options = options;
    const Carry = demultiplexer(
      Object.keys(options.apis) as ApiName[],
      (call) => this.serve(call),
      this.#stopping.signal,
    );
    setMaxListeners(0, this.#stopping.signal);
    this.#apis = options.name === "publisher" ? options.apis : { ...options.apis, TrunkService: { Carry } };
    this.#pipeline = new CallPipeline(options);
    this.#credentials = new MeshCredentials(options.identity);
    this.setHealthy(false);
  }

  /** Listens with TLS. Returns the address with the port that was bound, which matters if 0 was asked for. */
  async listen(address: Address): Promise<Address> {
    return { ...address, port: await this.#bind(formatAddress(address), this.#credentials) };
  }

  /** Listens for the same TLS inside WebSockets. */
  async listenForWebSockets(address: Address): Promise<void> {
    const { listenForWebSockets } = await import("./web-socket-listener.ts");
    const server = this.#newServer();
    const { injectConnection } = server.createConnectionInjector(this.#credentials);
    widenConnections(server);
    this.#webSocketClosers.push(await listenForWebSockets(address, injectConnection));
  }

  /** Listens without TLS on a unix socket, in a folder that only this user can enter. */
  async listenForDebugging(path: string): Promise<void> {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    chmodSync(dirname(path), 0o700);
    rmSync(path, { force: true });
    const owner = { caller: socketOwner, peer: socketOwner, address: path };
    await this.#bind(`unix:${path}`, grpc.ServerCredentials.createInsecure(), owner);
  }

  use(identity: Identity): void {
    this.#credentials.use(identity);
  }

  /** Each of the parts can be asked for by its name. */
  setHealthy(healthy: boolean, parts: HealthParts = {}): void {
    for (const [name, status] of Object.entries(parts)) this.#health.setStatus(name, status);
    const status = healthy && !this.#closing ? "SERVING" : "NOT_SERVING";
    for (const name of ["", ...this.#apiNames().map(fullNameOf)]) this.#health.setStatus(name, status);
  }

  /** Stops accepting, gives the calls in flight `drainMs` to finish, and ends the rest with UNAVAILABLE. */
  close(drainMs: number): Promise<void> {
    this.#closing ??= this.#drain(drainMs);
    return this.#closing;
  }

  async #drain(drainMs: number): Promise<void> {
    this.setHealthy(false);
    this.#stopping.abort();
    const closed = new Notifier();
    Promise.all(this.#listeners.map((server) => new Promise((done) => server.tryShutdown(done)))).then(closed.notify);

    await this.#pipeline.drain(drainMs);

    // A peer that has stopped reading would never take its status.
    await closed.wait(undefined, 500);
    for (const server of this.#listeners) server.forceShutdown();
    for (const close of this.#webSocketClosers) close();
  }

  #apiNames(): ApiName[] {
    return Object.keys(this.#apis) as ApiName[];
  }

  #newServer(identified?: Identified): grpc.Server {
    // grpc-js would also print a failure to bind, in its own words.
    if (!process.env.GRPC_VERBOSITY) grpc.setLogVerbosity(grpc.logVerbosity.NONE);
    const server = new grpc.Server({
      ...connectionOptions,
      "grpc.max_receive_message_length": this.#options.maxRequestBytes,
    });
    for (const api of this.#apiNames()) server.addService(definitionOf(api), this.#implement(api, identified));
    this.#health.addToServer(server);
    addReflection(server, this.#apiNames());
    widenStreams(server);
    this.#listeners.push(server);
    return server;
  }

  #bind(target: string, credentials: grpc.ServerCredentials, identified?: Identified): Promise<number> {
    const server = this.#newServer(identified);
    return new Promise((resolve, reject) => {
      server.bindAsync(target, credentials, (cause, port) => {
        widenConnections(server);
        if (this.#options.name === "publisher" && credentials === this.#credentials)
          listenersOf(server).forEach(queueAgentsHandshakes);
        if (!cause) return resolve(port);
        // This only shortens grpc-js's sentence for the reader.
        const reason = /listen \w+: (.+?) \S+(?:\]|$)/.exec(cause.message)?.[1] ?? messageOf(cause);
        reject(new MusterError("FAILED_PRECONDITION", `cannot listen on ${target}: ${reason}`, { cause }));
      });
    });
  }

  #implement(api: ApiName, identified: Identified | undefined): grpc.UntypedServiceImplementation {
    const entries = Object.entries(definitionOf(api)).map(([rpc, { requestStream }]) => [
      rpc,
      (call: GrpcCall, respond?: grpc.sendUnaryData<unknown>) =>
        this.serve({ ...toIncomingCall({ api, rpc, requestStream }, call, respond), identified }),
    ]);
    return Object.fromEntries(entries);
  }

  /** For a listener of any transport. */
  serve(call: IncomingCall): Promise<void> {
    const handlers: Readonly<Record<string, unknown>> = this.#apis[call.api] ?? {};
    return this.#pipeline.serve(call, handlers[call.rpc]);
  }
}
