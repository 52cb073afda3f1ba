import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { lockFile } from "@muster/agent";
import { Backoff, sleep } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { Child } from "./child.ts";
import { findRedis } from "./programs/index.ts";

/** The kernel takes 107 bytes for the path of a socket. */
const maxSocketPathBytes = 100;

export interface PrivateRedis {
  readonly url: string;
  stop(): Promise<void>;
}

/** Runs a Redis that only this user can reach, with every write on disk before it is answered, and keeps it running. */
export async function startPrivateRedis(
  dir: string,
  warn: (message: string) => void,
  signal: AbortSignal,
): Promise<PrivateRedis> {
  const program = await findRedis(warn);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  // Redis inherits this lock. So a Redis that a killed `muster dev` left has exited before the next Redis opens its
  // files.
  const lock = await lockFile(join(dir, "lock"), `another Redis is still using ${dir}`, 15_000);
  const shortSocketDir =
    Buffer.byteLength(join(dir, "socket")) > maxSocketPathBytes ? mkdtempSync(join(tmpdir(), "muster-")) : undefined;
  const [socket, logPath] = [join(shortSocketDir ?? dir, "socket"), join(dir, "redis.log")];
  const settings = {
    port: "0",
    unixsocket: socket,
    unixsocketperm: "600",
    dir,
    logfile: logPath,
    save: "",
    appendonly: "yes",
    appendfsync: "always",
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  const launch = (): Child => new Child(program, args, { stdio: ["ignore", "ignore", "ignore", lock.fd] });
  const explain = (exit: string): string => `Redis stopped (${exit}); the end of ${logPath}:\n${lastLinesOf(logPath)}`;

  rmSync(logPath, { force: true });
  let child = launch();
  const stopping = new AbortController();
  const stop = async (): Promise<void> => {
    stopping.abort();
    await child.stop("SIGTERM");
    lock.release();
    if (shortSocketDir) rmSync(shortSocketDir, { recursive: true, force: true });
  };

  async function keepRunning(): Promise<never> {
    for (const backoff = new Backoff(500, 10_000); ; child = launch()) {
      const exit = await child.exited;
      stopping.signal.throwIfAborted();
      warn(`${explain(exit)}\nstarting it again`);
      await backoff.wait(stopping.signal);
    }
  }

  try {
    while (!(await accepts(socket))) {
      const exit = await Promise.race([child.exited, sleep(10, signal)]);
      if (exit) throw new MusterError("UNAVAILABLE", explain(exit));
    }
  } catch (error) {
    await stop();
    throw error;
  }
  keepRunning().catch(() => {});
  return { url: pathToFileURL(socket).href.replace("file:", "unix:"), stop };
}

async function accepts(path: string): Promise<boolean> {
  const socket = connect(path);
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

function lastLinesOf(path: string): string {
  try {
    return readFileSync(path, "utf8").trimEnd().split("\n").slice(-3).join("\n");
  } catch {
    return "(there is no log)";
  }
}
