import { mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { terminalEnv } from "../fresh-checkout.ts";
import { musterPath, scratchDir } from "../muster.ts";
import { freePort } from "../network.ts";
import { until } from "../process.ts";
import { ShownOutput } from "./shown-output.ts";
import { type Command, type Step, stepsOf } from "./steps.ts";
import { Terminal } from "./terminal.ts";

const ownMachine = "you";

/** Follows the manual as its reader would. Each machine is a home folder, and all of them talk over loopback. */
export class Reader {
  readonly root = realpathSync(scratchDir());
  /** For every terminal that is opened from now on. */
  readonly env = terminalEnv({
    NODE_EXTRA_CA_CERTS: undefined,
    // The home folders are new, and what has been fetched need not be fetched again.
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"),
    npm_config_cache: process.env.npm_config_cache ?? join(homedir(), ".npm"),
    npm_config_userconfig: process.env.npm_config_userconfig ?? join(homedir(), ".npmrc"),
  });
  /** What stands for the publisher's 7443. */
  readonly port: number;
  readonly #replacements = new Map<string, string>();
  #shown = new ShownOutput();
  readonly #shells = new Map<string, Terminal>();
  readonly #occupied = new Map<string, Terminal>();

  private constructor(port: number) {
    this.port = port;
    this.replace("7443", String(port));
    this.replace("/home/you", this.homeOf(ownMachine));
  }

  static async create(): Promise<Reader> {
    return new Reader(await freePort());
  }

  /** A reader who has installed muster, and started the lab that the guides and the reference's examples use. */
  static async inLab(prepare?: (reader: Reader) => Promise<void>): Promise<Reader> {
    const reader = await Reader.create();
    try {
      reader.installMuster();
      const webPort = await freePort();
      reader.replace("7440", String(webPort));
      reader.replace("muster dev --dir", `muster dev --port ${reader.port} --web-port ${webPort} --dir`);
      await prepare?.(reader);
      await reader.follow("docs/README.md");
    } catch (error) {
      await reader.leave();
      throw error;
    }
    return reader;
  }

  homeOf(machine = ownMachine): string {
    const home = join(this.root, machine);
    mkdirSync(join(home, ".local/bin"), { recursive: true });
    return home;
  }

  /** For a port, a host or a path that a test cannot have. It holds in commands, files and output alike. */
  replace(shown: string, actual: string): void {
    this.#replacements.set(shown, actual);
  }

  /** Puts a command on every machine's PATH. The kernel ends it if its terminal dies. */
  install(name: string, ...words: string[]): void {
    const command = words.map((word) => `'${word}'`).join(" ");
    mkdirSync(join(this.root, "bin"), { recursive: true });
    const script = `#!/bin/sh\nexec setpriv --pdeathsig TERM -- ${command} "$@"\n`;
    writeFileSync(join(this.root, "bin", name), script, { mode: 0o755 });
  }

  installMuster(): void {
    this.install("muster", process.execPath, musterPath);
  }

  /** Rejects at the first command whose exit code or output is not as the page has it. */
  async follow(path: string, markdown = readFileSync(path, "utf8")): Promise<void> {
    this.#shown = new ShownOutput();
    for (const step of stepsOf(path, markdown)) await this.#take(step);
  }

  async leave(): Promise<void> {
    for (const shell of this.#shells.values()) await shell.close("SIGTERM");
    for (const terminal of [...this.#occupied.values()].toReversed()) await terminal.close("SIGINT");
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  async #take(step: Step): Promise<void> {
    if (step.kind === "save") {
      const { output: folder } = await this.#shellOn(step.machine).run("pwd");
      writeFileSync(join(folder.trim(), step.name), this.#localised(step.content));
    } else if (step.kind === "interrupt") {
      const exitCode = await this.#occupied.get(step.name)?.close("SIGINT");
      this.#occupied.delete(step.name);
      if (exitCode !== 0) throw new Error(`Ctrl-C in ${step.name} gave the exit code ${exitCode}`);
    } else if (step.kind === "type" && step.keepsRunningAs) {
      if (this.#occupied.has(step.keepsRunningAs)) throw new Error(`${step.keepsRunningAs} is running already`);
      const terminal = this.#open(step.machine);
      this.#occupied.set(step.keepsRunningAs, terminal);
      for (const command of step.commands) {
        await (command === step.commands.at(-1) ? this.#start(command, terminal) : this.#run(command, terminal));
      }
    } else if (step.kind === "type") {
      for (const command of step.commands) await this.#run(command, this.#shellOn(step.machine));
    }
  }

  async #run(command: Command, terminal: Terminal): Promise<void> {
    const attempt = async (): Promise<true> => {
      const { exitCode, output } = await terminal.run(this.#typed(command));
      if (exitCode === command.exitCode && this.#shows(command, output)) return true;
      throw mismatch(command, `exited with ${exitCode}`, output);
    };
    if (!command.repeats) await attempt();
    else await until(command.where, attempt).catch((error: Error) => Promise.reject(error.cause));
  }

  async #start(command: Command, terminal: Terminal): Promise<void> {
    terminal.occupy(this.#typed(command));
    const isReady = (): boolean => this.#shows(command, terminal.output);
    const ready = await until(command.where, () => !terminal.isOpen || isReady(), 240_000).catch(() => false);
    if (!ready || !terminal.isOpen) throw mismatch(command, terminal.isOpen ? "runs" : "ended", terminal.output);
  }

  #typed({ text }: Command): string {
    return this.#shown.paste(this.#localised(text));
  }

  #shows({ output }: Command, printed: string): boolean {
    return this.#shown.matches(
      output.map((line) => this.#localised(line)),
      printed,
    );
  }

  /** In one pass, so that nothing is replaced inside a replacement. */
  #localised(text: string): string {
    const shown = [...this.#replacements.keys()].map((each) => each.replace(/\W/g, "\\$&"));
    const pattern = new RegExp(`(?<!\\w)(?:${shown.join("|")})(?!\\w)`, "g");
    return text.replace(pattern, (each) => this.#replacements.get(each) ?? each);
  }

  #shellOn(machine = ownMachine): Terminal {
    const shell = this.#shells.get(machine) ?? this.#open(machine);
    this.#shells.set(machine, shell);
    return shell;
  }

  #open(machine = ownMachine): Terminal {
    const home = this.homeOf(machine);
    const PATH = [join(home, ".local/bin"), join(this.root, "bin"), this.env.PATH].join(delimiter);
    return new Terminal(home, { ...this.env, HOME: home, PATH, npm_config_prefix: join(home, ".local") });
  }
}

function mismatch({ where, text, output, exitCode }: Command, outcome: string, printed: string): Error {
  const shown = `The page shows the exit code ${exitCode}, and:\n${output.join("\n")}`;
  return new Error(`${where}: $ ${text}\n\n${shown}\n\nThe command ${outcome}, and printed:\n${printed}`);
}
