import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Readable } from "node:stream";
import type { Mesh, Tunnel } from "@muster/client";
import { onTestFinished } from "vitest";
import { isRunning, until } from "./process.ts";

export const terminal = { columns: 80, rows: 24 };

/** Collects what a stream gives. */
export class Transcript {
  text = "";

  constructor(stream: Readable) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      this.text += text;
    });
  }

  async shows(pattern: RegExp): Promise<RegExpExecArray> {
    return until(`${pattern}`, () => pattern.exec(this.text)).catch(() => {
      throw new Error(`never showed ${pattern}:\n${this.text.slice(-2000)}`);
    });
  }
}

/** Shell that starts a child, an orphan in a session of its own and a child that ignores HUP, and prints all the pids. */
export const processFamily = `sleep 600 & a=$!; b=$(setsid sleep 600 >/dev/null 2>&1 & echo $!); (trap '' HUP; exec sleep 600) & echo "pids $$ $a $b $!."`;

export async function pidsIn(transcript: Transcript): Promise<number[]> {
  const pids = (await transcript.shows(/pids ([\d ]+)\./))[1].split(" ").map(Number);
  if (!pids.every(isRunning)) throw new Error(`not all of ${pids} are running`);
  return pids;
}

export function untilGone(pids: readonly number[]): Promise<unknown> {
  return until(`the processes ${pids} to be gone`, () => !pids.some(isRunning));
}

/** A tunnel to a `processFamily` that waits. */
export async function startFamily(
  client: Mesh,
  member: string,
  options = {},
): Promise<{ tunnel: Tunnel; pids: number[] }> {
  const tunnel = await client.tunnels.exec(member, ["sh", "-c", `${processFamily}; wait`], options);
  return { tunnel, pids: await pidsIn(new Transcript(tunnel)) };
}

/** A TCP server on loopback, closed when the test ends. Returns its port. */
export async function serveTcp(onConnection: (socket: Socket) => unknown, host = "127.0.0.1"): Promise<number> {
  const server = createServer({ allowHalfOpen: true }, (socket) => void onConnection(socket.on("error", () => {})));
  await once(server.listen(0, host), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** The lines of a shell's recording, parsed, and all of its output. */
export async function recordingOf(client: Mesh, id: string) {
  let text = "";
  for await (const piece of client.tunnels.recording(id)) text += piece;
  const [header, ...events] = text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { header, events, output: events.flatMap(([, code, data]) => (code === "o" ? data : [])).join("") };
}
