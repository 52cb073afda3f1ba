import { constants, openSync, readSync, realpathSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import type { Duplex } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { ReadStream } from "node:tty";
import type { TerminalSize } from "@muster/protocol";
import type { Command } from "../destination.ts";

/**
 * node-pty's addon. Its class is not used: it drops unread output 200 ms after the exit, and blocks the whole process
 * while the terminal takes no input.
 */
interface Addon {
  fork(
    file: string,
    args: string[],
    env: string[],
    cwd: string,
    columns: number,
    rows: number,
    uid: number,
    gid: number,
    isUtf8: boolean,
    helperPath: string,
    onExit: (code: number, signal: number) => void,
  ): { readonly fd: number; readonly pid: number; readonly pty: string };
  resize(fd: number, columns: number, rows: number): void;
}

/** More than a terminal holds. What comes after that is from a process in the background. */
const lastOutputBytes = 256 * 1024;
/** Node cannot wait for a terminal to take input, and so tries again this often. */
const retryInputMs = 2;

/** Throws on a platform for which there is no build, such as musl. */
export function loadAddon(): Addon {
  return createRequire(realpathSync(process.argv[1] ?? ""))(
    `@lydell/node-pty-${process.platform}-${process.arch}/pty.node`,
  );
}

/** Starts a process on a new terminal, which it connects to `data`. `data` ends after the process has exited. */
export function startOnTerminal(
  addon: Addon,
  command: Command,
  size: TerminalSize,
  data: Duplex,
  onExit: (code: number) => void,
) {
  const [file = "", ...args] = command.argv;
  const env = Object.entries(command.env).map(([name, value]) => `${name}=${value}`);
  const { fd, pid, pty } = addon.fork(file, args, env, command.cwd, size.columns, size.rows, -1, -1, true, "", exited);
  // When the last process lets go of a terminal, libuv takes a short read for the end, and the rest is lost.
  openSync(pty, constants.O_RDWR | constants.O_NOCTTY);
  const output = new ReadStream(fd).on("error", () => {});
  output.pipe(data, { end: false });
  passInput(data, fd).catch(() => {});

  function exited(code: number, signal: number): void {
    output.unpipe(data);
    data.end(Buffer.concat([output.read() ?? Buffer.alloc(0), readRest(fd)]));
    onExit(signal ? 128 + signal : code);
  }
  return { pid, resize: ({ columns, rows }: TerminalSize) => addon.resize(fd, columns, rows) };
}

async function passInput(data: Duplex, fd: number): Promise<void> {
  for await (const chunk of data.iterator({ destroyOnReturn: false })) {
    for (let written = 0; written < chunk.length; ) {
      const bytes = unlessBlocked(() => writeSync(fd, chunk, written));
      if (bytes === 0) await setTimeout(retryInputMs);
      written += bytes;
    }
  }
}

function readRest(fd: number): Buffer {
  const rest = Buffer.allocUnsafe(lastOutputBytes);
  for (let length = 0; ; ) {
    const bytes = unlessBlocked(() => readSync(fd, rest.subarray(length)));
    if (bytes === 0) return rest.subarray(0, length);
    length += bytes;
  }
}

/** Returns 0 where the call would block. A terminal that a process has hung up counts the same. */
function unlessBlocked(transfer: () => number): number {
  try {
    return transfer();
  } catch (error) {
    if (["EAGAIN", "EIO"].includes((error as NodeJS.ErrnoException).code ?? "")) return 0;
    throw error;
  }
}
