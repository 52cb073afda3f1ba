import { type JsonObject, Notifier } from "@muster/base";
import { invalid } from "@muster/protocol";
import { plainJson } from "@muster/text";
import { type WebSocket, WebSocketServer } from "ws";
import { type Exchange, parseJsonObject } from "./exchange.ts";
import type { Upgrade } from "./upgrades.ts";

/** Room for the largest frame of a tunnel in base64, or for its command line and variables. */
const maxMessageBytes = 1024 * 1024;
/** The socket is not read while this much waits. Some slack lets a close be seen while nobody is reading. */
const maxWaiting = { bytes: 256 * 1024, messages: 64 };

const heartbeatMs = 4000;
/** So a silent caller is dropped after 12 to 16 s. */
const maxSilentBeats = 3;

/** A WebSocket whose every message is a JSON object. Each side waits while the other is slow. */
export class JsonWebSocket {
  readonly #socket: WebSocket;
  readonly #waiting: { readonly data: Buffer; readonly isBinary: boolean }[] = [];
  readonly #arrived = new Notifier();
  #waitingBytes = 0;
  #silentBeats = 0;

  /** Answers the handshake, or throws. The exchange's signal aborts once the socket has closed. */
  static accept({ request }: Exchange, { socket, head }: Upgrade): JsonWebSocket {
    const server = new WebSocketServer({ noServer: true, perMessageDeflate: false, maxPayload: maxMessageBytes });
    let accepted: WebSocket | undefined;
    let problem = "the connection has closed";
    // With this listener, ws leaves the refusal to us. It calls one of the two at once, or neither if the caller has left.
    server.on("wsClientError", ({ message }) => {
      problem = message;
    });
    server.handleUpgrade(request, socket, head, (webSocket) => {
      accepted = webSocket;
    });
    if (accepted === undefined) throw invalid(`the request is no WebSocket handshake: ${problem}`);
    return new JsonWebSocket(accepted);
  }

  private constructor(socket: WebSocket) {
    this.#socket = socket;
    const heartbeat = setInterval(() => this.#beat(), heartbeatMs);
    socket.once("close", () => clearInterval(heartbeat));
    // A caller that breaks the protocol. ws closes the socket itself, with a code that says why.
    socket.on("error", () => {});
    socket.on("message", (data, isBinary) => this.#receive(data as Buffer, isBinary));
    socket.on("pong", () => {
      this.#silentBeats = 0;
    });
  }

  /** The next message. Throws if that is no JSON object, or if `signal` aborts while there is none. */
  async read(signal: AbortSignal): Promise<JsonObject> {
    for (; ; await this.#arrived.wait(signal)) {
      const message = this.#waiting.shift();
      if (message === undefined) continue;
      this.#waitingBytes -= message.data.length;
      if (this.#waiting.length === 0) this.#socket.resume();
      if (message.isBinary) throw invalid("send each request as a text message, and not as a binary one");
      return parseJsonObject(message.data);
    }
  }

  /** `onWritten` is called once the message has left this process, or never will. */
  send(json: unknown, onWritten?: () => void): void {
    this.#socket.send(plainJson(json), () => onWritten?.());
  }

  /** What was sent still arrives. */
  close(): void {
    this.#socket.close(1000);
    // The caller's answer may lie behind messages that nobody will read.
    this.#socket.resume();
  }

  #receive(data: Buffer, isBinary: boolean): void {
    if (this.#socket.readyState !== this.#socket.OPEN) return;
    this.#silentBeats = 0;
    this.#waiting.push({ data, isBinary });
    this.#waitingBytes += data.length;
    if (this.#waitingBytes >= maxWaiting.bytes || this.#waiting.length >= maxWaiting.messages) this.#socket.pause();
    this.#arrived.notify();
  }

  #beat(): void {
    // While we do not read, the silence is ours. A caller that has gone then shows as a write that fails.
    this.#silentBeats = this.#socket.isPaused ? 0 : this.#silentBeats + 1;
    if (this.#silentBeats > maxSilentBeats) this.#socket.terminate();
    else if (this.#socket.readyState === this.#socket.OPEN) {
      this.#socket.ping();
      // A page cannot see pings.
      this.send({});
    }
  }
}
