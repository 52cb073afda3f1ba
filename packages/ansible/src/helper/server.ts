// Ansible forks a worker for each task, and no TLS connection survives that. So one process holds the
// connection to the mesh, and the workers ask it over a unix socket.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { messageOf } from "@muster/base";
import type { Mesh } from "@muster/client";
import { MusterError } from "@muster/protocol";
import { encodeFrame, type Frame, FrameReader } from "./frames.ts";
import { type InventoryRequest, inventory } from "./inventory.ts";
import { cancel, type Work, type Worker } from "./member-jobs.ts";
import { PlayRecorder, type PlayRequest } from "./play-recorder.ts";
import { type TaskRequest, Tasks } from "./tasks.ts";

/** Cancels what an earlier helper process began before it was killed. */
interface CancelRequest {
  readonly op: "cancel";
  readonly work: Work;
}

type Request = InventoryRequest | CancelRequest | PlayRequest | TaskRequest;

/** Serves until nobody has been connected for `idleMs`. */
export async function serveHelper(mesh: Mesh, path: string, idleMs: number, onReady: () => void): Promise<void> {
  const tasks = new Tasks(mesh);
  const underWay = new Set<Promise<unknown>>();
  let connected = 0;
  const server = createServer(serveConnection);
  const idle = setTimeout(() => connected === 0 && server.close(), idleMs);

  async function answer(
    request: Request,
    body: Buffer,
    worker: Worker,
    recorder: PlayRecorder,
  ): Promise<Frame | undefined> {
    switch (request.op) {
      case "inventory":
        return inventory(mesh, request);
      case "cancel":
        await cancel(mesh, request.work);
        return { head: { done: true } };
      case "begin play":
        return { head: { play: await recorder.begin(request) } };
      case "play tasks":
        return void recorder.add(request);
      case "end play":
        await recorder.end("finished");
        return { head: { done: true } };
      default:
        return tasks.perform(request, body, worker);
    }
  }

  function finishBeforeExit(work: Promise<unknown>): void {
    underWay.add(work);
    work.then(() => underWay.delete(work));
  }

  function serveConnection(socket: Socket): void {
    const reader = new FrameReader<Request>();
    // The worker was interrupted or timed out, and what it asked for must stop.
    const gone = new AbortController();
    const recorder = new PlayRecorder(mesh);
    const send = (frame: Frame | undefined): unknown => frame && socket.write(encodeFrame(frame));
    connected += 1;
    socket.on("error", () => {});
    socket.on("close", () => {
      gone.abort();
      finishBeforeExit(recorder.end("interrupted").catch(() => {}));
      connected -= 1;
      idle.refresh();
    });
    socket.on("data", (chunk) => {
      for (const { head, body } of reader.take(chunk)) {
        const worker = { signal: gone.signal, onWork: (work: Work) => send({ head: { work } }) };
        finishBeforeExit(answer(head, body, worker, recorder).catch(refusalOf).then(send));
      }
    });
    // This greeting tells the worker that the helper has accepted it, and is not about to exit.
    send({ head: {} });
  }

  await once(server.listen({ path, backlog: 4096 }), "listening");
  onReady();
  await once(server, "close");
  await Promise.all(underWay);
}

function refusalOf(error: unknown): Frame {
  return { head: { error: messageOf(error), code: error instanceof MusterError ? error.code : "INTERNAL" } };
}
