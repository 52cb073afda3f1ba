import { isIP } from "node:net";
import { excerpt, formatBytes, quote } from "@muster/base";
import {
  checkName,
  invalid,
  limits,
  type TerminalSize,
  type TunnelFrame,
  type TunnelPort,
  type TunnelProcess,
  type TunnelSpec,
  tunnelSignals,
  tunnelWindows,
} from "@muster/protocol";
import { shellWord } from "@muster/text";
import { formatAddress } from "@muster/transport";
import { checkProcessSettings } from "../check-job.ts";

const defaultTerminal = { type: "xterm-256color", size: { columns: 80, rows: 24 } };

/** Refuses a tunnel that no member could open as it was meant. Returns it with its defaults filled in. */
export function completeTunnel(spec: TunnelSpec): TunnelSpec {
  const { member, user, process, port, windowBytes, resumable } = spec;
  checkName("the member's id", member);
  checkProcessSettings({ user, cwd: process?.cwd ?? "", env: process?.env ?? {} });
  if (windowBytes !== 0 && (windowBytes < tunnelWindows.smallestBytes || windowBytes > limits.tunnelWindowBytes)) {
    const range = `${formatBytes(tunnelWindows.smallestBytes)} to ${formatBytes(limits.tunnelWindowBytes)}`;
    throw invalid(`window_bytes must be 0, or from ${range}`);
  }
  if (resumable && windowBytes === 0) throw invalid("a resumable tunnel needs window_bytes");
  if (process && !port) return { ...spec, process: completeProcess(process) };
  if (port && !process) return { ...spec, port: completePort(port) };
  throw invalid("a tunnel needs either a process or a port");
}

function completeProcess(process: TunnelProcess): TunnelProcess {
  const { argv, commandLine, terminal } = process;
  const text = commandLine || argv.join(" ");
  if (commandLine !== "" && argv.length > 0) throw invalid("give either argv or command_line, and not both");
  if (argv[0] === "") throw invalid("the program's name is empty");
  if (text.includes("\0")) throw invalid("an argument holds a NUL character");
  if (Buffer.byteLength(text) > limits.tunnelCommandBytes) {
    throw invalid(`the command is over the limit of ${formatBytes(limits.tunnelCommandBytes)}: send it as input`);
  }
  if (terminal === null) return process;
  const [type, size] = [terminal.type || defaultTerminal.type, terminal.size ?? defaultTerminal.size];
  // TERM is not under a scope's list of variables, so it must not be able to name a file.
  if (!/^\w[\w.+-]{0,63}$/.test(type)) throw invalid(`${quote(type)} is not the name of a type of terminal`);
  checkSize(size);
  return { ...process, terminal: { type, size } };
}

function completePort({ host, port }: TunnelPort): TunnelPort {
  if (port < 1 || port > 65_535) throw invalid("the port must be from 1 to 65535");
  if (host !== "" && !isIP(host)) checkName("the host", host);
  return { host: host || "localhost", port };
}

function checkSize({ columns, rows }: TerminalSize): void {
  if ([columns, rows].every((count) => count >= 1 && count <= limits.terminalSize)) return;
  throw invalid(`a terminal's columns and rows must each be from 1 to ${limits.terminalSize}`);
}

/** The agent checks offsets and windows. */
export function checkFrameOfCaller({ content, data, resize, signal }: TunnelFrame): void {
  if (content === "stderr" || content === "end") throw invalid(`only the member sends a frame with ${content}`);
  if (data && data.length > limits.chunkBytes) throw invalid(`a frame may have ${formatBytes(limits.chunkBytes)}`);
  if (resize) checkSize(resize);
  if (signal !== undefined && !tunnelSignals.some((known) => known === signal)) {
    throw invalid(`the signal must be one of ${tunnelSignals.join(", ")}`);
  }
}

/** See Tunnel.destination. */
export function destinationOf({ process, port }: TunnelSpec): string {
  return port
    ? formatAddress(port)
    : excerpt(process?.commandLine || (process?.argv.map(shellWord).join(" ") ?? ""), 1000);
}
