import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { sleep, writeDurably } from "@muster/base";
import { formatDuration, hasCode, invalid, MusterError, version } from "@muster/protocol";
import { shellWord } from "@muster/text";
import { lockFile } from "../lock.ts";
import { type JoinOptions, membershipOf } from "../membership.ts";
import { isAlive } from "../supervisor/process-table.ts";
import { Installation, installationFormat } from "./installation.ts";
import { LoopService } from "./loop.ts";
import { howToUpgrade, packagedAgentDir } from "./owner.ts";
import { type Places, placesFor } from "./places.ts";
import { runTool } from "./run-tool.ts";
import type { Service } from "./service.ts";
import { checkSettings, mergeSettings, type Settings } from "./settings-file.ts";
import { readStatus, type Status } from "./status.ts";
import { hasSystemd, SystemdService } from "./systemd.ts";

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
  const installation = new Installation(places.root);
  const service = serviceFor(installation, places, release);
  checkSettings(settings);
  await checkRoom(installation, places, service);

  const id = await joinMesh(places, options, signal);
  const isNew = await putFiles(installation, places, release);
  const current = installation.versionAt("current");
  const advice = current === version ? "" : `, and stays: \`muster upgrade ${id}\` changes it`;
  say(
    isNew ? `installed muster ${current} in ${places.root}` : `muster ${current} is in ${places.root} already${advice}`,
  );
  const hasNewSettings = mergeSettings(places.settingsFile, settings);
  say(`keeps its identity in ${places.agentDir}, and its settings in ${places.settingsFile}`);

  const restart = isNew || hasNewSettings;
  const before = readStatus(installation);
  try {
    (await service.start(restart)).forEach(say);
    await untilOnline(installation, before, restart, service, signal);
    say(`${id} is online`);
  } catch (error) {
    (await service.revert()).forEach(say);
    throw error;
  } finally {
    say(`to undo all this: ${shellWord(installation.path("current/bin/muster"))} agent uninstall`);
  }
}

export function serviceFor(installation: Installation, { scope }: Places, release: string): Service {
  return scope === "system" && hasSystemd()
    ? new SystemdService(installation, release)
    : new LoopService(installation, scope !== "folder");
}

/** Refuses to take the place of anything but an earlier installation, or an agent under muster's own unit. */
async function checkRoom(installation: Installation, { root, agentDir, scope }: Places, service: Service) {
  if (scope === "system" && existsSync(packagedAgentDir))
    throw new MusterError("FAILED_PRECONDITION", howToUpgrade(join(packagedAgentDir, "lib")));
  await service.check();
  if (existsSync(installation.path("format"))) return;
  // Undoing the installation deletes the folder.
  const foreign = (existsSync(root) ? readdirSync(root) : []).find(
    (name) => !/^(data|format\..*|\.muster-install)$/.test(name),
  );
  if (foreign !== undefined) throw invalid(`${root} is not empty: choose another folder with --into`);
  if (!existsSync(join(agentDir, "lock")) || (service instanceof SystemdService && service.replacesAgent)) return;
  (await lockFile(join(agentDir, "lock"), `an agent is running on ${agentDir}: stop it with SIGTERM first`)).release();
}

/** This comes first, so that a wrong token leaves nothing behind. The token is stored nowhere. */
async function joinMesh({ agentDir: dir }: Places, options: InstallOptions, signal: AbortSignal): Promise<string> {
  const hadJoined = existsSync(join(dir, "agent.json"));
  const firstMade = mkdirSync(dir, { recursive: true });
  chmodSync(dir, 0o700);
  try {
    const { id } = await membershipOf({ ...options, dir }, signal);
    options.say(hadJoined ? `this machine has joined already, as ${id}` : `joined the mesh as ${id}`);
    return id;
  } catch (error) {
    // After any other failure the mesh may know the key, and only that key can ask again.
    if (firstMade && hasCode(error, "INVALID_ARGUMENT", "UNAUTHENTICATED", "PERMISSION_DENIED", "ALREADY_EXISTS"))
      rmSync(firstMade, { recursive: true, force: true });
    throw error;
  }
}

/** Returns whether it installed a version. */
async function putFiles(installation: Installation, places: Places, release: string): Promise<boolean> {
  mkdirSync(places.root, { recursive: true });
  writeDurably(installation.path("format"), `${installationFormat}\n`, 0o644);
  mkdirSync(installation.path("versions"), { recursive: true });
  // A module that runs as another user runs this Node.
  for (const folder of [places.root, installation.path("versions")]) chmodSync(folder, 0o755);
  writeDurably(installation.path("launcher"), readFileSync(join(release, "lib/dist/shell/launcher"), "utf8"), 0o755);
  for (const [name, target] of [
    ["data", places.agentDir],
    ["agent.env", places.settingsFile],
  ] as const) {
    if (target === installation.path(name)) continue;
    rmSync(installation.path(name), { force: true });
    symlinkSync(target, installation.path(name));
  }

  if (await mustStay(installation)) return false;
  await installation.addVersion(version, (draft) =>
    runTool("cp", ["--recursive", "--preserve=mode", "--reflink=auto", release, join(draft, "muster")]),
  );
  installation.link("current", version);
  return true;
}

/** To change an agent that works is an upgrade's job. One that does not work is replaced, which is the way to mend it. */
async function mustStay(installation: Installation): Promise<boolean> {
  const status = readStatus(installation);
  if (status?.state === "connected" && isAlive(status.process)) return true;
  if (installation.versionAt("next") ?? installation.versionAt("trial")) return true;
  if (installation.versionAt("current") !== version) return false;
  return runTool(installation.path("current/bin/muster"), ["--version"]).then(Boolean, () => false);
}

async function untilOnline(
  installation: Installation,
  before: Status | undefined,
  wasRestarted: boolean,
  { log }: Service,
  signal: AbortSignal,
): Promise<void> {
  let problem = "it has not started";
  for (const deadline = performance.now() + onlineTimeoutMs; performance.now() < deadline; await sleep(100, signal)) {
    const status = readStatus(installation);
    const isEarlier = JSON.stringify(status?.process) === JSON.stringify(before?.process);
    if (status === undefined || (isEarlier && (wasRestarted || !isAlive(status.process)))) continue;
    if (status.state === "connected" && isAlive(status.process)) return;
    if (status.state === "failed") throw new MusterError("FAILED_PRECONDITION", `the agent stopped: ${status.problem}`);
    problem = status.state === "retrying" ? status.problem : "it has not connected";
  }
  const waited = formatDuration(onlineTimeoutMs);
  throw new MusterError("UNAVAILABLE", `the agent is not online after ${waited}: ${problem}; see ${log}`);
}
