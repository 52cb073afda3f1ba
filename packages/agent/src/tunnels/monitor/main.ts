// The monitor: one small process for each shell or command that a tunnel runs as the agent's own user. It starts the
// process, and stops it and all that it started as soon as the agent lets go, even if the agent was killed. It also keeps
// terminals out of the agent, whose other children would inherit them: node-pty does not mark them close-on-exec.

import { spawn } from "node:child_process";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { describeError } from "@muster/base";
import type { TerminalSize } from "@muster/protocol";
import { identify, type ProcessInfo, signalProcess } from "../../supervisor/process-table.ts";
import { followTree, stopProcesses } from "../../supervisor/process-tree.ts";
import { descriptors, messageVersion, type Reply, type Request, type Start } from "./messages.ts";
import { loadAddon, startOnTerminal } from "./terminal.ts";

interface Started {
  readonly pid: number | undefined;
  resize?(size: TerminalSize): void;
  endInput?(): void;
}

let running: (Started & { processes(): ProcessInfo[] }) | undefined;

const reply = (message: Reply): void => void process.send?.(message, () => {});
const onExit = (exitCode: number): void => reply({ exitCode });

function startOnPipes({ argv: [program = "", ...args], cwd, env }: Start): Started {
  const child = spawn(program, args, { cwd, env, detached: true, stdio: [...descriptors.stdio] });
  for (const fd of descriptors.stdio) closeSync(fd);
  child.on("error", (error) => reply({ error: describeError(error) }));
  child.on("exit", (code, signal) => onExit(code ?? 128 + constants.signals[signal as NodeJS.Signals]));
  // Until then it holds the input open, so that a process does not take the agent's death for the end of its input.
  return { pid: child.pid, endInput: () => closeSync(descriptors.data) };
}

function start(command: Start): void {
  const { version, terminal, marker } = command;
  if (version !== messageVersion) throw new Error("muster was replaced under the running agent: restart the agent");
  let addon: ReturnType<typeof loadAddon> | undefined;
  try {
    addon = terminal && loadAddon();
  } catch (error) {
    reply({ error: describeError(error), lacksAddon: true });
    return;
  }
  const data = (): Socket => new Socket({ fd: descriptors.data, allowHalfOpen: true }).on("error", () => {});
  const started = addon && terminal ? startOnTerminal(addon, command, terminal, data(), onExit) : startOnPipes(command);
  if (started.pid === undefined) return;
  running = { ...started, processes: followTree(identify(started.pid), marker, started.pid) };
  reply({ started: true });
}

function obey(request: Request): void {
  if ("start" in request) start(request.start);
  else if ("resize" in request) running?.resize?.(request.resize);
  else if ("endInput" in request) running?.endInput?.();
  else if ("release" in request) running = undefined;
  else if (running) for (const each of running.processes()) signalProcess(each, request.signal);
}

async function stop(): Promise<never> {
  // An interactive shell ignores TERM.
  if (running) await stopProcesses(running.processes, ["SIGHUP", "SIGTERM"]);
  process.exit();
}

process.on("message", (request: Request) => {
  try {
    obey(request);
  } catch (error) {
    reply({ error: describeError(error) });
  }
});
for (const event of ["disconnect", "SIGTERM", "SIGINT", "SIGHUP"]) process.on(event, stop);
