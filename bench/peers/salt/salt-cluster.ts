import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { cleanEnv, Process, runToEnd } from "../../../test/support/process.ts";
import { type Answers, answersIn } from "../fan-out.ts";
import { LibraryProcess } from "../library-process.ts";
import { succeeded } from "../testbed.ts";
import { checkOnlyLoopback } from "./namespace.ts";

const masterTuning = {
  // Otherwise a client asks after slow minions every 5 s, with a job each time.
  timeout: 300,
};

const minionTuning = {
  // A thread for each job, which is quicker than a fork.
  multiprocessing: false,
  enable_fqdns_grains: false,
  enable_gpu_grains: false,
  mine_enabled: false,
};

export interface SaltOptions {
  /** The path of `salt-master`. Salt's other programs are beside it. */
  readonly saltMaster: string;
  /** Everything that Salt writes goes in here. */
  readonly dir: string;
  readonly minions: readonly string[];
  /** The folder that `salt://` names. */
  readonly fileRoot: string;
}

/** A master and its minions, over ZeroMQ. They fork freely, so they are left to end with their PID namespace. */
export class SaltCluster {
  readonly #options: SaltOptions;
  readonly #env = cleanEnv();

  private constructor(options: SaltOptions) {
    this.#options = options;
  }

  /** Returns once every minion takes jobs. */
  static async start(options: SaltOptions): Promise<SaltCluster> {
    checkOnlyLoopback();
    const cluster = new SaltCluster(options);
    await cluster.#startMaster();
    await Promise.all(options.minions.map((id) => cluster.#startMinion(id)));
    return cluster;
  }

  /** Such as "3006.0". */
  async version(): Promise<string> {
    return (await this.#salt("--version")).split(" ")[1] ?? "";
  }

  /** The `salt` command, on every minion. */
  async call(name: string, ...args: string[]): Promise<Answers> {
    return answersIn(await this.#salt("*", name, ...args), /^(\S+):\n +(.*)$/gm);
  }

  /** Its requests are a function's name and then its arguments. It runs in the Python that `salt-master` names. */
  startLibrary(): LibraryProcess {
    const [, python = "", argument] = /^#! *(\S+) *(.+)?/.exec(readFileSync(this.#options.saltMaster, "utf8")) ?? [];
    const args = ["bench/peers/salt/local_client.py", join(this.#folderOf("master"), "master")];
    return new LibraryProcess(python, argument ? [argument, ...args] : args, this.#env);
  }

  async #salt(...args: string[]): Promise<string> {
    const argv = ["--config-dir", this.#folderOf("master"), ...args];
    return succeeded(await runToEnd(this.#program("salt"), argv, { env: this.#env }));
  }

  #startMaster(): Promise<void> {
    const settings = { interface: "127.0.0.1", auto_accept: true, file_roots: { base: [this.#options.fileRoot] } };
    return this.#startDaemon("master", "master", { ...settings, ...masterTuning }, /Worker binding/);
  }

  #startMinion(id: string): Promise<void> {
    return this.#startDaemon("minion", id, { id, master: "127.0.0.1", ...minionTuning }, /Minion is ready/);
  }

  async #startDaemon(role: "master" | "minion", name: string, settings: object, ready: RegExp): Promise<void> {
    const dir = this.#folderOf(name);
    mkdirSync(dir, { recursive: true });
    writeFileSync(join(dir, role), JSON.stringify({ root_dir: dir, user: userInfo().username, ...settings }));
    const daemon = new Process(this.#program(`salt-${role}`), ["--config-dir", dir, "-l", "info"], { env: this.#env });
    await daemon.prints(ready, 120_000);
  }

  #folderOf(name: string): string {
    return join(this.#options.dir, name);
  }

  #program(name: string): string {
    return join(dirname(this.#options.saltMaster), name);
  }
}
