import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Finished } from "../support/process.ts";

/** The test's end of test/vm/guest/test-channel, which describes the lines that pass. */
export class Channel {
  /** The kernel's id for the guest's latest boot. It is empty until the first. */
  bootId = "";
  readonly #socket: Socket;
  readonly #waiting = new Map<string, { resolve(finished: Finished): void; reject(error: Error): void }>();
  #count = 0;

  constructor(socket: Socket) {
    this.#socket = socket;
    socket.on("close", () => this.#abandon("qemu ended"));
    createInterface({ input: socket })
      .on("line", (line) => this.#receive(line))
      .on("error", () => socket.destroy());
  }

  run(script: string, timeoutMs: number): Promise<Finished> {
    if (this.#socket.destroyed) return Promise.reject(new Error("qemu has ended"));
    const number = String(++this.#count);
    this.#socket.write(`${this.bootId} ${number} ${Buffer.from(script).toString("base64")}\n`);
    return new Promise((resolve, reject) => {
      this.#waiting.set(number, { resolve, reject });
      setTimeout(() => reject(new Error(`the guest has not answered for: ${script}`)), timeoutMs).unref();
    });
  }

  #receive(line: string): void {
    const [kind, id = "", code, ...output] = line.split(" ");
    if (kind === "booted") {
      this.#abandon("the machine rebooted");
      this.bootId = id;
    } else if (kind === "finished" && output.length === 2) {
      const [stdout = "", stderr = ""] = output.map((text) => Buffer.from(text, "base64").toString());
      this.#waiting.get(id)?.resolve({ code: Number(code), stdout, stderr });
      this.#waiting.delete(id);
    }
  }

  #abandon(why: string): void {
    for (const { reject } of this.#waiting.values()) reject(new Error(`${why} before the script ended`));
    this.#waiting.clear();
  }
}
