import type { RunResultInit, TaskResultInit } from "@muster/protocol";
import type { ReadEvent } from "../event-reader.ts";
import { toEventMessage } from "../events.ts";
import { OutputLines } from "./output-lines.ts";

const maxTasks = 100;

/** All that one run has said so far. */
export class RunRecord {
  readonly stdout = new OutputLines();
  readonly stderr = new OutputLines();
  /** The last of a play's tasks that have a message. */
  readonly tasks: TaskResultInit[] = [];
  /** That of the last event that was read, whether or not it was this run's. */
  cursor = "0-0";
  #result: ReadEvent | undefined;

  get result(): RunResultInit | null | undefined {
    return this.#result && toEventMessage(this.#result).result;
  }

  get heldBytes(): number {
    const messages = this.tasks.reduce((sum, { message = "" }) => sum + message.length, 0);
    return this.stdout.heldBytes + this.stderr.heldBytes + (this.#result?.payload?.length ?? 0) + messages;
  }

  add(read: ReadEvent): void {
    const { event, payload } = read;
    if (event.type === "result") {
      this.#result = { ...read, payload: payload && Buffer.from(payload) };
    } else if (event.type === "task" && payload) {
      this.tasks.push(toEventMessage(read).task ?? {});
      if (this.tasks.length > maxTasks) this.tasks.shift();
    } else if ((event.type === "stdout" || event.type === "stderr") && payload) {
      const stream = this[event.type];
      stream.append(payload.subarray(Math.max(0, stream.bytes - event.offset)));
    }
  }
}
