import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { Process } from "../../test/support/process.ts";
import type { Answers } from "./fan-out.ts";

/** A long-lived Python that holds a peer's library. It reads a request as a line of JSON, and answers with another. */
export class LibraryProcess {
  readonly process: Process;
  readonly #lines: AsyncIterator<string>;

  constructor(python: string, args: readonly string[], env: NodeJS.ProcessEnv) {
    this.process = new Process(python, args, { env, stdio: "pipe" });
    this.#lines = createInterface(this.process.child.stdout as Readable)[Symbol.asyncIterator]();
  }

  async call(request: unknown): Promise<Answers> {
    this.process.child.stdin?.write(`${JSON.stringify(request)}\n`);
    const { done, value } = await this.#lines.next();
    if (done) throw new Error(`a peer's library died:\n${(await this.process.finished).stderr}`);
    return JSON.parse(value);
  }
}
