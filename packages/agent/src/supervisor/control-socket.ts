// Lets any agent reach a supervisor while the disk cannot be written, when they cannot use the files in the run's
// folder.
//
// The socket is abstract, so it needs no disk, and any local user can connect to it. To read or stop a run, a caller
// must therefore know the run's marker. The caller sends one ControlRequest as JSON, closes its side, and gets one
// ControlReply. Supervisors of earlier releases speak this too, so the fields keep their names.
import { randomBytes } from "node:crypto";
import { connect, createServer, type Socket } from "node:net";
import { hasCode } from "@muster/protocol";
import type { ProcessRecord } from "./process-record.ts";

export interface ControlRequest {
  readonly marker: string;
  readonly stop: boolean;
}

export interface ControlReply {
  /** Absent if the supervisor does not have the run. */
  readonly record?: ProcessRecord | undefined;
  /** Whether the supervisor's agent has gone, so that the supervisor will get no more runs. */
  readonly isAlone: boolean;
}

const timeoutMs = 2000;
const maxBytes = 16 * 1024;

/** The name is random, so that another user cannot bind it first. */
export const newSocketName = (): string => `muster-supervisor-${randomBytes(12).toString("hex")}`;

/**
 * Some releases of Node pad a shorter name and some do not, and the agent's Node may be newer than the supervisor's.
 */
const addressOf = (name: string): string => `\0${name}`.padEnd(108, "-");

/** The socket does not keep the process alive. */
export function serveControlSocket(name: string, reply: (request: ControlRequest) => ControlReply): void {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    readJson<ControlRequest>(socket.unref())
      .then((request) => socket.end(JSON.stringify(reply(request))))
      .catch(() => socket.destroy());
  });
  server.maxConnections = 256;
  server.on("error", () => {});
  server.listen(addressOf(name)).unref();
}

/** Returns undefined if no reply came in time. */
export async function querySupervisor(
  name: string | undefined,
  request: ControlRequest,
): Promise<ControlReply | "not-listening" | undefined> {
  if (name === undefined) return "not-listening";
  const socket = connect(addressOf(name)).end(JSON.stringify(request));
  return readJson<ControlReply>(socket).catch((error) =>
    hasCode(error, "ECONNREFUSED") ? "not-listening" : undefined,
  );
}

async function readJson<Value>(socket: Socket): Promise<Value> {
  let text = "";
  await new Promise((resolve, reject) => {
    socket.setEncoding("utf8").setTimeout(timeoutMs, () => socket.destroy());
    socket.on("data", (piece: string) => {
      text += piece;
      if (text.length > maxBytes) socket.destroy();
    });
    socket.on("end", resolve).on("error", reject).on("close", reject);
  });
  return JSON.parse(text);
}
