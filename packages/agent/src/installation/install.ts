import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { sleep, writeDurably } from "@muster/base";
import { formatDuration, hasCode, invalid, MusterError, readJsonFile, readTextFile, version } from "@muster/protocol";
import { shellWord } from "@muster/text";
import { Facts } from "../facts/facts.ts";
import { type JoinOptions, membershipOf } from "../membership.ts";
import { isAlive, signalProcess } from "../supervisor/process-table.ts";
import { forwardRules } from "../tunnels/forward-rules.ts";
import { checkRoom } from "./check-room.ts";
import { Installation } from "./installation.ts";
import { type Places, placesFor } from "./places.ts";
import { putFiles } from "./put-files.ts";
import type { Service } from "./service.ts";
import { serviceFor } from "./service-for.ts";
import { checkSettings, mergeSettings, type Settings } from "./settings-file.ts";
import { askStatus, hashOfSettings, readStatus, type Status } from "./status.ts";

export interface InstallOptions extends Omit<JoinOptions, "dir"> {
  /** The unpacked release that this program is part of. */
  readonly release: string;
  /** A folder for all of it, in place of the usual places. */
  readonly into?: string | undefined;
  /** Variables for the agent's file of settings. */
  readonly settings: Settings;
  /** Told each thing that was done. */
  say(line: string): void;
}

const onlineTimeoutMs = 120_000;

/** Each step finds what an earlier attempt did, so this may be repeated, or cut short at any moment. */
export async function install(options: InstallOptions, signal: AbortSignal): Promise<void> {
  const { release, settings, say } = options;
  const places = placesFor(options.into);
  const { root, agentDir, settingsFile } = places;
  const installation = new Installation(root);
  const service = serviceFor(installation, places, release);
  const uninstall = `${shellWord(installation.path("current/bin/muster"))} agent uninstall`;
  checkSettings(settings);
  forwardRules(settings.MUSTER_ALLOW_FORWARD?.split(","));
  await Facts.load(settings.MUSTER_FACTS);
  await checkRoom(installation, places, service);

  const id = await joinMesh(places, options, uninstall, signal);
  const running = await askStatus(installation);
  const wasOnline = running?.state === "connected";
  const isNew = await putFiles(installation, places, release, wasOnline ? running.version : undefined);
  const current = installation.versionAt("current");
  const advice = current === version ? "" : `, and stays: \`muster upgrade ${id}\` changes it`;
  say(isNew ? `installed muster ${current} in ${root}` : `muster ${current} is in ${root} already${advice}`);
  const oldSettings = existsSync(settingsFile) ? readTextFile(settingsFile) : "";
  const hasNewSettings = mergeSettings(settingsFile, settings);
  say(`keeps its identity in ${agentDir}, and its settings in ${settingsFile}`);

  const restart = isNew || running?.settings !== hashOfSettings(installation);
  try {
    await start(installation, service, restart, say, signal);
    say(`${id} is online`);
  } catch (error) {
    // A new agent keeps its settings, since without them it might come online with no allow-list.
    if (hasNewSettings && (wasOnline || service.replacesAgent)) {
      writeDurably(settingsFile, oldSettings);
      say(`put ${settingsFile} back`);
      if (wasOnline) await service.start(true);
    }
    (await service.revert()).forEach(say);
    throw error;
  } finally {
    say(`to undo all this: ${uninstall}`);
  }
}

/** This comes first, so that a wrong token leaves nothing behind. The token is stored nowhere. */
async function joinMesh({ agentDir: dir }: Places, options: InstallOptions, uninstall: string, signal: AbortSignal) {
  const known = existsSync(join(dir, "agent.json")) ? readJsonFile(join(dir, "agent.json")).id : undefined;
  if (known && known !== (options.id ?? known))
    throw invalid(`this machine has joined as ${known}: for another id, first run ${uninstall}`);
  const firstMade = mkdirSync(join(dir, ".."), { recursive: true }) ?? (existsSync(dir) ? undefined : dir);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  try {
    const { id } = await membershipOf({ ...options, dir }, signal);
    options.say(known ? `this machine has joined already, as ${id}` : `joined the mesh as ${id}`);
    return id;
  } catch (error) {
    // After any other failure the mesh may know the key, and only that key can ask again.
    if (firstMade && hasCode(error, "INVALID_ARGUMENT", "UNAUTHENTICATED", "PERMISSION_DENIED", "ALREADY_EXISTS"))
      rmSync(firstMade, { recursive: true, force: true });
    throw error;
  }
}

/** Returns once the agent is online. With `restart`, that must be another process than the one that runs now. */
async function start(
  installation: Installation,
  service: Service,
  restart: boolean,
  say: InstallOptions["say"],
  signal: AbortSignal,
): Promise<void> {
  const processOf = (status: Status | undefined): string => JSON.stringify(status?.process);
  const earlier = restart ? processOf(readStatus(installation)) : undefined;
  (await service.start(restart)).forEach(say);
  let problem = "it has not started";
  for (const deadline = performance.now() + onlineTimeoutMs; performance.now() < deadline; await sleep(100, signal)) {
    const status = readStatus(installation);
    if (status === undefined || processOf(status) === earlier) continue;
    // An agent that was crashing may have started once more, just before its files were changed.
    if (isOutdated(installation, status)) {
      signalProcess(status.process, "SIGTERM");
      continue;
    }
    if (status.state === "connected" && isAlive(status.process)) return;
    if (status.state === "failed") {
      const advice = "mend that and run the line again, or undo the installation to start afresh";
      throw new MusterError("FAILED_PRECONDITION", `the agent stopped: ${status.problem}; ${advice}`);
    }
    problem = status.state === "retrying" ? status.problem : "it has not connected";
  }
  const waited = formatDuration(onlineTimeoutMs);
  throw new MusterError("UNAVAILABLE", `the agent is not online after ${waited}: ${problem}; see ${service.log}`);
}

function isOutdated(installation: Installation, { version, settings }: Status): boolean {
  // In this order, since a commit renames the first to the second.
  const versions = [installation.versionAt("trial"), installation.versionAt("current")];
  return settings !== hashOfSettings(installation) || !versions.includes(version);
}
