import { spawn } from "node:child_process";
import { constants } from "node:os";
import { root } from "./root.js";

/** @type {NodeJS.Signals[]} */
const stopSignals = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Runs a command in the checkout and returns its exit status. A signal that asks this process to stop is passed on
 * to the command, and this process exits once the command has.
 *
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 * @returns {Promise<number>}
 */
export function run(command, args, options = {}) {
  return new Promise((resolve) => {
    const child = spawn(command, args, { cwd: root, stdio: "inherit", ...options });
    /** @type {NodeJS.Signals | undefined} */
    let stoppedBy;
    /** @param {NodeJS.Signals} signal */
    const forward = (signal) => {
      stoppedBy = signal;
      if (child.pid) child.kill(signal);
    };
    for (const signal of stopSignals) process.on(signal, forward);
    child.on("error", (error) => console.error(`cannot run ${command}: ${error.message}`));
    child.on("close", (code, signal) => {
      for (const signal of stopSignals) process.off(signal, forward);
      if (stoppedBy) process.exit(statusAfter(stoppedBy));
      resolve(signal ? statusAfter(signal) : code === null || code < 0 ? 127 : code);
    });
  });
}

/**
 * The status that a shell reports for a process that this signal ended.
 *
 * @param {NodeJS.Signals} signal
 */
function statusAfter(signal) {
  return 128 + constants.signals[signal];
}
