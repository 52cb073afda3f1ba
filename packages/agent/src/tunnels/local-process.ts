import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { homedir } from "node:os";
import type { Duplex, Readable, Writable } from "node:stream";
import { childEnvironment } from "@muster/protocol";
import { startingFolder } from "../host/local-host.ts";
import { agentAccount } from "../runs/route.ts";
import { followTree, markerVariable, stopProcesses } from "../supervisor/process-tree.ts";
import { anonymousPipes } from "./anonymous-pipes.ts";
import type { Command, Destination } from "./destination.ts";
import { messageVersion, type Reply, type Request } from "./monitor/messages.ts";
import { batchOptions, readInBatches } from "./read-in-batches.ts";

/** node-pty has no build for this machine. */
export class NoTerminalAddon extends Error {}

interface Monitor {
  readonly child: ChildProcess;
  readonly input: Writable;
  readonly outputs: readonly (readonly ["data" | "stderr", Readable])[];
}

/** Starts a process on the agent's machine, as the agent's user, under a monitor. */
export async function openLocalProcess(
  monitorPath: string,
  command: Command,
  signal: AbortSignal,
): Promise<Destination> {
  const cwd = await startingFolder(command.cwd);
  const { child, input, outputs } = await (command.terminal ? withSocket : withPipes)(monitorPath);
  const streams = [input, ...outputs.map(([, stream]) => stream)];
  for (const stream of streams) stream.on("error", () => {});
  const tell = (request: Request): void => void child.send(request, () => {});
  const letGo = (): void => void (child.connected && child.disconnect());
  const exited = new Promise((resolve) => child.once("exit", resolve).on("error", resolve));
  const replyWith = <Key extends "started" | "exitCode">(key: Key) =>
    new Promise<Extract<Reply, Record<Key, unknown>>>((resolve, reject) => {
      child.on("message", (reply: Reply) => {
        if ("error" in reply) reject(reply.lacksAddon ? new NoTerminalAddon(reply.error) : new Error(reply.error));
        else if (key in reply) resolve(reply as Extract<Reply, Record<Key, unknown>>);
      });
      exited.then(() => reject(new Error("its monitor process has gone")));
    });
  const [started, finished] = [replyWith("started"), replyWith("exitCode")];
  // Neither is awaited if the tunnel closes while its monitor starts.
  for (const reply of [started, finished]) reply.catch(() => {});

  async function cleanUp(isReleased: boolean): Promise<void> {
    letGo();
    await exited;
    // If the monitor was killed, it has stopped nothing.
    if (!isReleased && child.exitCode !== 0)
      await stopProcesses(followTree(undefined, command.marker), ["SIGHUP", "SIGTERM"]);
    for (const stream of streams) stream.destroy();
  }

  try {
    signal.throwIfAborted();
    signal.addEventListener("abort", letGo);
    const env = { ...childEnvironment(loginVariables()), PWD: cwd, ...command.env, [markerVariable]: command.marker };
    tell({ start: { ...command, version: messageVersion, cwd, env } });
    await started;
  } catch (error) {
    await cleanUp(false);
    throw error;
  }

  return {
    async run(output) {
      const passed = outputs.map(async ([name, stream]) => {
        for await (const data of readInBatches(stream)) await output.write(data, name);
      });
      const interrupted = exited.then(() => Promise.reject(new Error("its monitor process has gone")));
      try {
        const [{ exitCode }] = await Promise.race([Promise.all([finished, ...passed]), interrupted]);
        await new Promise((sent) => child.send({ release: true } satisfies Request, sent));
        void cleanUp(true);
        return exitCode;
      } catch (error) {
        await cleanUp(false);
        throw error;
      }
    },
    write: (data) => new Promise((resolve) => input.write(data, () => resolve())),
    endInput() {
      if (command.terminal) return;
      input.destroy();
      tell({ endInput: true });
    },
    resize: (size) => tell({ resize: size }),
    signal: (name) => tell({ signal: name }),
  };
}

/** A service manager or a container may have given the agent none of these. */
function loginVariables(): NodeJS.ProcessEnv {
  const { username, shell } = agentAccount() ?? {};
  return { HOME: homedir(), ...(username && { USER: username, LOGNAME: username }), ...(shell && { SHELL: shell }) };
}

/** See `descriptors` in monitor/messages.ts. In a session of its own, the monitor gets no Ctrl-C from the agent's terminal. */
function startMonitor(path: string, fds: readonly ("pipe" | number)[]): ChildProcess {
  const stdio = ["ignore", "ignore", "inherit", "ipc", ...fds] as const;
  // Node would spend 100 ms on reading certificates for which the monitor has no use.
  const env = childEnvironment({ NODE_EXTRA_CA_CERTS: undefined });
  return spawn(process.execPath, [path], { stdio: [...stdio], env, cwd: "/", detached: true });
}

async function withSocket(path: string): Promise<Monitor> {
  const child = startMonitor(path, ["pipe"]);
  await once(child, "spawn");
  const socket = child.stdio[4] as Duplex;
  return { child, input: socket, outputs: [["data", socket]] };
}

async function withPipes(path: string): Promise<Monitor> {
  const [stdin, stdout, stderr] = await anonymousPipes();
  const theirs = [stdin.readFd, stdout.writeFd, stderr.writeFd];
  const input = new Socket({ fd: stdin.writeFd, readable: false });
  const reader = (fd: number): Socket => new Socket({ fd, writable: false, ...batchOptions });
  const outputs = [
    ["data", reader(stdout.readFd)],
    ["stderr", reader(stderr.readFd)],
  ] as const;
  try {
    const child = startMonitor(path, [stdin.writeFd, ...theirs]);
    await once(child, "spawn");
    return { child, input, outputs };
  } catch (error) {
    for (const stream of [input, ...outputs.map(([, each]) => each)]) stream.destroy();
    throw error;
  } finally {
    for (const fd of theirs) closeSync(fd);
  }
}
