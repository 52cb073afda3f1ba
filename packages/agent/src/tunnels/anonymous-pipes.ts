import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { childEnvironment } from "@muster/protocol";
import type { Pipe } from "../supervisor/pipe-pool.ts";

/** Makes three pipes, holds them as descriptors 3, 4 and 5, prints its pid, and waits for the end of its input. */
const script = `exec 6<&0
: | { exec 3<&0; : | { exec 4<&0; : | { exec 5<&0; exec /bin/sh -c 'echo $$; read -r _ <&6'; }; }; }`;

/**
 * Pipes for a process's stdin, stdout and stderr. Node has no pipe(2), so a shell makes them, and they are opened through
 * /proc. The supervisor's named pipes would not do: they need a disk that can be written, and opening /dev/stdin hangs
 * on one whose writer has finished.
 */
export async function anonymousPipes(): Promise<[Pipe, Pipe, Pipe]> {
  const shell = spawn("/bin/sh", ["-c", script], {
    stdio: ["pipe", "pipe", "ignore"],
    env: childEnvironment(),
    cwd: "/",
  });
  await once(shell, "spawn");
  const closed = once(shell, "close");
  const opened: number[] = [];
  try {
    const [pid] = await Promise.race([once(shell.stdout, "data"), closed]);
    const open = (fd: number, flags: number): number => {
      opened.push(openSync(`/proc/${String(pid).trim()}/fd/${fd}`, flags));
      return opened.at(-1) as number;
    };
    const pipe = (fd: number): Pipe => ({
      readFd: open(fd, constants.O_RDONLY),
      writeFd: open(fd, constants.O_WRONLY),
    });
    return [pipe(3), pipe(4), pipe(5)];
  } catch (error) {
    for (const fd of opened) closeSync(fd);
    throw error;
  } finally {
    shell.stdin.destroy();
    await closed;
  }
}
