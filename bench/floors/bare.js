// The baseline: grpc-js over mutual TLS, doing the same messaging as muster and nothing else.
//
//   node bare.js server DIR PORT        DIR has ca.pem, cert.pem and key.pem
//   node bare.js agents DIR PORT COUNT  so many connections, each answering every message
//   node bare.js fetch DIR PORT FILE    downloads what is being uploaded
import { createWriteStream, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import * as grpc from "@grpc/grpc-js";

const windowBytes = 4 * 1024 * 1024;
export const chunkBytes = 256 * 1024;
/** About the size of an order, and of a report. */
export const message = Buffer.alloc(100);

/** @type {(bytes: Buffer) => Buffer} */
const same = (bytes) => bytes;

/** @type {(name: string, requestStream: boolean, responseStream: boolean) => grpc.MethodDefinition<Buffer, Buffer>} */
const method = (name, requestStream, responseStream) => ({
  path: `/Bare/${name}`,
  requestStream,
  responseStream,
  requestSerialize: same,
  requestDeserialize: same,
  responseSerialize: same,
  responseDeserialize: same,
});

const api = {
  echo: method("Echo", false, false),
  connect: method("Connect", true, true),
  fanOut: method("FanOut", false, false),
  upload: method("Upload", true, false),
  download: method("Download", false, true),
};

/** @type {(dir: string) => [Buffer, Buffer, Buffer]} */
const credentialsIn = (dir) => [
  readFileSync(join(dir, "ca.pem")),
  readFileSync(join(dir, "key.pem")),
  readFileSync(join(dir, "cert.pem")),
];

/** @type {(dir: string, port: number | string) => any} */
export function dial(dir, port) {
  const Client = grpc.makeGenericClientConstructor(api, "Bare");
  return new Client(`127.0.0.1:${port}`, grpc.credentials.createSsl(...credentialsIn(dir)), {
    "grpc.ssl_target_name_override": "localhost",
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_channelz": 0,
    "grpc.enable_retries": 0,
    "grpc.enable_http_proxy": 0,
    "grpc-node.flow_control_window": windowBytes,
  });
}

/** @type {(dir: string, port: string) => void} */
function serve(dir, port) {
  /** @type {Set<grpc.ServerDuplexStream<Buffer, Buffer>>} */
  const agents = new Set();
  let relay = new PassThrough({ objectMode: true });
  let onAnswer = () => {};
  /** @type {any} */
  const server = new grpc.Server({ "grpc.enable_channelz": 0 });
  /** @type {Record<string, (call: any, respond: grpc.sendUnaryData<Buffer>) => unknown>} */
  const handlers = {
    echo: (call, respond) => respond(null, call.request),
    connect: (call) =>
      agents.add(call.on("data", () => onAnswer()).on("cancelled", () => agents.delete(call))) && call.write(message),
    fanOut(_call, respond) {
      let answers = 0;
      onAnswer = () => ++answers === agents.size && respond(null, Buffer.from(String(answers)));
      for (const agent of agents) agent.write(message);
    },
    upload: (call, respond) =>
      pipeline(call.iterator({ destroyOnReturn: false }), relay).then(() => respond(null, message)),
    download: (call) => relay.once("end", () => (relay = new PassThrough({ objectMode: true }))).pipe(call),
  };
  server.addService(api, handlers);
  // As muster does, or an upload over a slow link would crawl.
  server.commonServerOptions.settings = { initialWindowSize: windowBytes };
  const [ca, private_key, cert_chain] = credentialsIn(dir);
  server.bindAsync(
    `127.0.0.1:${port}`,
    grpc.ServerCredentials.createSsl(ca, [{ private_key, cert_chain }], true),
    () => {
      for (const listener of server.http2Servers.keys()) {
        listener.on("session", (/** @type {any} */ session) => session.setLocalWindowSize(windowBytes));
      }
      console.log("ready");
    },
  );
}

/** @type {(dir: string, port: string, count: string) => Promise<void>} */
async function connectAgents(dir, port, count) {
  for (let i = 0; i < Number(count); i++) {
    const stream = dial(dir, port).connect();
    await new Promise((welcomed) => stream.once("data", welcomed));
    stream.on("data", () => stream.write(message));
  }
  console.log("ready");
}

/** @type {(dir: string, port: string, path: string) => Promise<void>} */
async function fetchFile(dir, port, path) {
  await pipeline(dial(dir, port).download(message), createWriteStream(path, { flush: true }));
  process.exit();
}

const [program = "", role, dir = "", port = "", more = ""] = process.argv.slice(1);
if (program.endsWith("bare.js")) {
  if (role === "server") serve(dir, port);
  else if (role === "agents") await connectAgents(dir, port, more);
  else await fetchFile(dir, port, more);
}
