// The way from any agent to a supervisor while the disk takes no writes, and so no record or mark can pass between them.
//
// The socket is abstract, so it needs no disk, and any local user can connect to it. A caller learns of a run, or stops
// it, only by naming the run's marker. It sends one Question as JSON and closes its side, and gets one Answer.
import { randomBytes } from "node:crypto";
import { connect, createServer, type Socket } from "node:net";
import { hasCode } from "@muster/protocol";
import type { ProcessRecord } from "./process-record.ts";

export interface Question {
  readonly marker: string;
  readonly stop: boolean;
}

export interface Answer {
  /** If the supervisor has the run. */
  readonly record?: ProcessRecord | undefined;
  /** Whether its agent has gone, so that no more runs will come. */
  readonly isAlone: boolean;
}

const patienceMs = 2000;
const maxBytes = 16 * 1024;

/** It cannot be guessed, and so cannot be taken first. */
export const newSocketName = (): string => `muster-supervisor-${randomBytes(12).toString("hex")}`;

/** Some releases of Node pad a shorter name and some do not, and the agent's Node may be newer than the supervisor's. */
const addressOf = (name: string): string => `\0${name}`.padEnd(108, "-");

/** The socket keeps no process alive. */
export function answerQuestions(name: string, answer: (question: Question) => Answer): void {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    readJson<Question>(socket.unref())
      .then((question) => socket.end(JSON.stringify(answer(question))))
      .catch(() => socket.destroy());
  });
  server.maxConnections = 256;
  server.on("error", () => {});
  server.listen(addressOf(name)).unref();
}

/** `deaf` if nothing listens there, and nothing if no answer came in time. */
export async function ask(name: string | undefined, question: Question): Promise<Answer | "deaf" | undefined> {
  if (name === undefined) return "deaf";
  const socket = connect(addressOf(name)).end(JSON.stringify(question));
  return readJson<Answer>(socket).catch((error) => (hasCode(error, "ECONNREFUSED") ? "deaf" : undefined));
}

async function readJson<Value>(socket: Socket): Promise<Value> {
  let text = "";
  await new Promise((resolve, reject) => {
    socket.setEncoding("utf8").setTimeout(patienceMs, () => socket.destroy());
    socket.on("data", (piece: string) => {
      text += piece;
      if (text.length > maxBytes) socket.destroy();
    });
    socket.on("end", resolve).on("error", reject).on("close", reject);
  });
  return JSON.parse(text);
}
