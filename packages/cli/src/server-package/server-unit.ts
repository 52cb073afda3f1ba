import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseEnv } from "node:util";
import { runTool } from "@muster/agent/run-tool";
import { MusterError, readTextFile } from "@muster/protocol";
import { healthOf } from "@muster/runtime";
import { type Address, Channel, defaultPort, formatAddress, parseAddress } from "@muster/transport";
import { dialable } from "../layout.ts";

const unit = "muster-server.service";
const settingsFile = "/etc/muster/server.env";
const startTimeoutMs = 180_000;

/**
 * Enables the package's unit, starts it, and waits until the mesh serves. Returns the lines that tell of it.
 *
 * @param port the one that agents and clients are given
 */
export async function startServerUnit(dir: string, port: number, mustRestart: boolean): Promise<string[]> {
  await runTool("systemctl", ["enable", unit]);
  // As in an image that is being built.
  if (!existsSync("/run/systemd/system")) return [`systemd is not running, so ${unit} starts at the next boot`];

  const settings = parseEnv(readTextFile(settingsFile)) as NodeJS.Dict<string>;
  const listen = parseAddress(settings.MUSTER_LISTEN || `0.0.0.0:${defaultPort}`);
  await runTool("systemctl", [mustRestart ? "restart" : "start", unit]);
  await untilServing(dir, dialable(listen));

  const advice = `forward the one to the other, or change MUSTER_LISTEN in ${settingsFile} and restart the unit`;
  const mismatch = `it listens on port ${listen.port}, and agents are given port ${port}: ${advice}`;
  return [`${unit} is serving, and starts at boot`, ...(listen.port === port ? [] : [mismatch])];
}

async function untilServing(dir: string, address: Address): Promise<void> {
  const ca = readTextFile(join(dir, "publisher", "ca.pem"));
  const deadline = performance.now() + startTimeoutMs;
  const mainPid = async () => Number(await runTool("systemctl", ["show", "--property=MainPID", "--value", unit]));
  const started = await mainPid();
  while (!(await isServing(address, ca))) {
    // systemd would start it again for ever.
    if (started === 0 || (await mainPid()) !== started) throw await failure("has exited");
    if (performance.now() > deadline) throw await failure(`is not serving after ${startTimeoutMs / 1000} s`);
    await sleep(500);
  }
}

async function isServing(address: Address, ca: string): Promise<boolean> {
  const channel = new Channel({ address: formatAddress(address), service: "publisher", ca });
  const health = await healthOf(channel).catch(() => undefined);
  channel.close();
  return health?.status === "SERVING";
}

async function failure(what: string): Promise<MusterError> {
  const log = await runTool("journalctl", [
    `--unit=${unit}`,
    "--unit=muster-redis.service",
    "--lines=10",
    "--output=cat",
  ]);
  const advice = `mend the cause, perhaps in ${settingsFile}, and run this again`;
  return new MusterError("UNAVAILABLE", `${unit} ${what}: ${advice}. Its log ends:\n${log.trim()}`);
}
