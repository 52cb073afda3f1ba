import { realpathSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { program } from "./programs.ts";

/** A date that can be stepped under a running process, through libfaketime. Its monotonic clock is left alone. */
export class FakeClock {
  /** For the process. */
  readonly env: NodeJS.ProcessEnv;
  readonly #path: string;
  #offsetMs = 0;

  private constructor(path: string, library: string) {
    this.#path = path;
    this.env = {
      // With libc named too, its malloc is used. Redis's jemalloc reads the clock while libfaketime is starting.
      LD_PRELOAD: `${library} libc.so.6`,
      FAKETIME_TIMESTAMP_FILE: path,
      FAKETIME_NO_CACHE: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
    };
    this.step(0);
  }

  static async create(dir: string): Promise<FakeClock> {
    const libraries = join(dirname(realpathSync(await program("faketime"))), "root/usr/lib");
    const platform = process.arch === "x64" ? "x86_64-linux-gnu" : "aarch64-linux-gnu";
    return new FakeClock(join(dir, "clock"), join(libraries, platform, "faketime/libfaketimeMT.so.1"));
  }

  step(ms: number): void {
    this.#offsetMs += ms;
    writeFileSync(`${this.#path}.next`, `${this.#offsetMs < 0 ? "" : "+"}${Math.round(this.#offsetMs / 1000)}\n`);
    renameSync(`${this.#path}.next`, this.#path);
  }

  reset(): void {
    this.step(-this.#offsetMs);
  }
}
