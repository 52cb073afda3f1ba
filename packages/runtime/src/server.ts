import { setMaxListeners } from "node:events";
import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import * as grpc from "@grpc/grpc-js";
import { messageOf, Notifier } from "@muster/base";
import { type ApiName, definitionOf, MusterError } from "@muster/protocol";
import { type Address, connectionOptions, formatAddress, kindOf } from "@muster/transport";
import { HealthImplementation } from "grpc-health-check";
import type { Logger } from "pino";
import type { Caller, Identified } from "./caller.ts";
import { widenConnections, widenStreams } from "./flow-control.ts";
import { type GrpcCall, type Handlers, ServedCall } from "./handlers.ts";
import type { Parts } from "./health.ts";
import type { Identity } from "./identity.ts";
import { Reception, type ReceptionOptions } from "./reception.ts";
import { addReflection } from "./reflection.ts";
import { MeshCredentials } from "./server-credentials.ts";
import { carryHandler } from "./trunk/carry.ts";

export interface ServerOptions extends ReceptionOptions {
  readonly identity: Identity;
  /** An RPC without a handler is refused. */
  readonly apis: { readonly [Api in ApiName]?: Partial<Handlers<Api>> };
  readonly maxRequestBytes: number;
  readonly log: Logger;
}

/** Whoever can open the debug socket can read the service's key too, so it needs no token. */
const socketOwner: Caller = { kind: "token", uid: "debug-socket", name: "debug-socket", role: "admin" };

/** Serves handlers behind the access table, with reflection and health. */
export class Server {
  readonly #options: ServerOptions;
  readonly #reception: Reception;
  readonly #credentials: MeshCredentials;
  readonly #doors: (() => void)[] = [];
  readonly #apis: ServerOptions["apis"];
  readonly #stopping = new AbortController();
  readonly #health = new HealthImplementation();
  readonly #listeners: grpc.Server[] = [];
  readonly #calls = new Set<ServedCall>();
  readonly #callEnded = new Notifier();
  #closing: Promise<void> | undefined;

  constructor(options: ServerOptions) {
    this.#options = options;
    const Carry = carryHandler(
      Object.keys(options.apis) as ApiName[],
      (...call) => this.#serve(...call),
      this.#stopping.signal,
    );
    setMaxListeners(0, this.#stopping.signal);
    this.#apis = options.name === "publisher" ? options.apis : { ...options.apis, TrunkService: { Carry } };
    this.#reception = new Reception(options);
    this.#credentials = new MeshCredentials(options.identity);
    this.setHealthy(false);
  }

  /** Listens with TLS. Returns the address with the port that was bound, which matters if 0 was asked for. */
  async listen(address: Address): Promise<Address> {
    return { ...address, port: await this.#bind(formatAddress(address), this.#credentials) };
  }

  /** Listens for the same TLS inside WebSockets. */
  async listenForWebSockets(address: Address): Promise<void> {
    const { openWebSocketDoor } = await import("./web-socket-door.ts");
    const server = this.#newServer();
    const { injectConnection } = server.createConnectionInjector(this.#credentials);
    widenConnections(server);
    this.#doors.push(await openWebSocketDoor(address, injectConnection));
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
  setHealthy(healthy: boolean, parts: Parts = {}): void {
    for (const [name, status] of Object.entries(parts)) this.#health.setStatus(name, status);
    const status = healthy && !this.#closing ? "SERVING" : "NOT_SERVING";
    for (const name of ["", ...this.#apiNames().map((api) => `muster.v1.${api}`)]) this.#health.setStatus(name, status);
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

    // Conversations never finish by themselves. They stay open meanwhile, as results come through them.
    const deadline = performance.now() + drainMs;
    while ([...this.#calls].some(({ kind }) => kind !== "stream-stream") && performance.now() < deadline) {
      await this.#callEnded.wait(undefined, deadline - performance.now());
    }
    const stopping = new MusterError("UNAVAILABLE", `the ${this.#options.name} service is stopping`);
    for (const call of this.#calls) call.fail(stopping);

    // A peer that has stopped reading would never take its status.
    await closed.wait(undefined, 500);
    for (const server of this.#listeners) server.forceShutdown();
    for (const close of this.#doors) close();
  }

  #apiNames(): ApiName[] {
    return Object.keys(this.#apis) as ApiName[];
  }

  #newServer(known?: Identified): grpc.Server {
    // grpc-js would also print a failure to bind, in its own words.
    if (!process.env.GRPC_VERBOSITY) grpc.setLogVerbosity(grpc.logVerbosity.NONE);
    const server = new grpc.Server({
      ...connectionOptions,
      "grpc.max_receive_message_length": this.#options.maxRequestBytes,
    });
    for (const api of this.#apiNames()) server.addService(definitionOf(api), this.#implement(api, known));
    this.#health.addToServer(server);
    addReflection(server, this.#apiNames());
    widenStreams(server);
    this.#listeners.push(server);
    return server;
  }

  #bind(target: string, credentials: grpc.ServerCredentials, known?: Identified): Promise<number> {
    const server = this.#newServer(known);
    return new Promise((resolve, reject) => {
      server.bindAsync(target, credentials, (cause, port) => {
        widenConnections(server);
        if (!cause) return resolve(port);
        const reason = /listen \w+: (.+?) \S+(?:\]|$)/.exec(cause.message)?.[1] ?? messageOf(cause);
        reject(new MusterError("FAILED_PRECONDITION", `cannot listen on ${target}: ${reason}`, { cause }));
      });
    });
  }

  #implement(api: ApiName, known: Identified | undefined): grpc.UntypedServiceImplementation {
    const entries = Object.keys(definitionOf(api)).map((rpc) => [
      rpc,
      (call: GrpcCall, respond?: grpc.sendUnaryData<unknown>) => this.#serve(api, rpc, call, respond, known),
    ]);
    return Object.fromEntries(entries);
  }

  async #serve(
    api: ApiName,
    rpc: string,
    call: GrpcCall,
    respond: grpc.sendUnaryData<unknown> | undefined,
    known: Identified | undefined,
  ): Promise<void> {
    const handlers: Readonly<Record<string, unknown>> = this.#apis[api] ?? {};
    const served = new ServedCall(
      kindOf(definitionOf(api)[rpc] as grpc.MethodDefinition<unknown, unknown>),
      call,
      respond,
      this.#options.log,
    );
    this.#calls.add(served);
    await this.#reception.serve(served, { api, rpc, handler: handlers[rpc], incoming: call, known });
    this.#calls.delete(served);
    this.#callEnded.notify();
  }
}
