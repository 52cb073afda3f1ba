import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { formatBytes, isJsonObject, type JsonObject, messageOf } from "@muster/base";
import { invalid, MusterError } from "@muster/protocol";
import { HttpError } from "./errors.ts";
import type { Upgrade } from "./upgrades.ts";

const callerLeft = new MusterError("CANCELLED", "the caller has left");

/** One request and its response. Node gives those of HTTP/2 the same methods. */
export class Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** Where the caller is, as `host:port`. */
  readonly address: string;
  /** Aborts once the response has ended, or the caller has left. */
  readonly signal: AbortSignal;
  /** Set if the request asks for a WebSocket. The response is then only for refusing it. */
  readonly upgrade: Upgrade | undefined;
  readonly #over = new AbortController();
  #url: URL | null | undefined;

  constructor(request: IncomingMessage, response: ServerResponse, address: string, upgrade?: Upgrade) {
    response.once("close", () => this.abandon()).on("error", () => this.abandon());
    this.request = request;
    this.response = response;
    this.address = address;
    this.upgrade = upgrade;
    this.signal = this.#over.signal;
  }

  readonly header = (name: string): string | undefined => this.request.headers[name]?.toString();

  /** Its scheme means nothing, since a proxy may have changed it. */
  get url(): URL {
    const [host = "", path = ""] = [this.header(":authority") ?? this.header("host"), this.request.url];
    this.#url ??=
      /^[\w.:[\]-]+$/.test(host) && path.startsWith("/") ? URL.parse(`any://${host.toLowerCase()}${path}`) : null;
    if (this.#url === null) throw invalid("the request has no valid Host and path");
    return this.#url;
  }

  /** Without its parameters. */
  get contentType(): string {
    return (this.header("content-type") ?? "").replace(/;.*/, "").trim().toLowerCase();
  }

  /** Throws if the request says that its body is too large. */
  checkLength(maxBytes: number, bytes = Number(this.header("content-length"))): void {
    if (bytes > maxBytes) {
      throw new HttpError(413, "RESOURCE_EXHAUSTED", `the request is over the limit of ${formatBytes(maxBytes)}`);
    }
  }

  async readJson(maxBytes: number): Promise<JsonObject> {
    if (this.contentType !== "application/json") throw notJson();
    this.checkLength(maxBytes);
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of this.request.iterator({ destroyOnReturn: false })) {
      bytes += chunk.length;
      this.checkLength(maxBytes, bytes);
      chunks.push(chunk);
    }
    return parseJsonObject(Buffer.concat(chunks));
  }

  sendJson(json: object, status = 200): void {
    this.response.writeHead(status, { "content-type": "application/json" }).end(`${JSON.stringify(json)}\n`);
  }

  redirect(location: string): void {
    this.response.writeHead(303, { location }).end();
  }

  /** Says that nothing more can be sent. */
  abandon(): void {
    this.#over.abort(callerLeft);
  }

  /** Ends the response so that it does not look whole. Without an error, HTTP/2 would say that all went well. */
  cutShort(): void {
    this.response.destroy(new Error("the response was cut short"));
  }

  /** Waits while the caller is slow to read. */
  async write(data: string | Buffer): Promise<void> {
    this.signal.throwIfAborted();
    if (!this.response.write(data)) await once(this.response, "drain", { signal: this.signal });
  }
}

export function parseJsonObject(bytes: Buffer): JsonObject {
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch (error) {
    throw invalid(`the request is not JSON: ${messageOf(error)}`);
  }
  if (!isJsonObject(json)) throw invalid("the request must be a JSON object");
  return json;
}

export function notJson(): HttpError {
  return new HttpError(415, "INVALID_ARGUMENT", 'send JSON with "content-type: application/json", as curl --json does');
}
