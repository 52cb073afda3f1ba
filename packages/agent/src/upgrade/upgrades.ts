import { rmSync } from "node:fs";
import { describeError, type JsonObject, sleep } from "@muster/base";
import { formatDuration, hasCode, type Release, version } from "@muster/protocol";
import type { FileClient } from "@muster/transfer";
import type { Logger } from "pino";
import type { Installation } from "../installation/installation.ts";
import { howToUpgrade } from "../installation/owner.ts";
import { RunFailure } from "../run-failure.ts";
import { chooseRelease, fetchRelease, refused } from "./fetch-release.ts";
import { untilSteady } from "./trial.ts";
import { beginRecord, explainTrial, readUpgradeRecord, type UpgradeRecord } from "./upgrade-record.ts";

export interface UpgradeRequest {
  readonly releases: readonly Release[];
  readonly trialMs: number;
  readonly check: boolean;
  fileClient(): FileClient;
}

export interface UpgradesOptions {
  /** Absent unless the launcher started this agent. */
  readonly installation: Installation | undefined;
  /** The folder that holds this agent's `dist`. */
  readonly packageDir: string;
  readonly log: Logger;
  /** The ids of the jobs whose runs a restart would cut short now. */
  jobsAtRisk(): string[];
  /** Starts no more runs, from this call on, and has the agent exit. */
  exit(): void;
}

/** How long an upgrade waits for a moment at which it would interrupt nothing. */
const quietTimeoutMs = 600_000;

/** One run of `agent.upgrade` spans two agents. The old one begins it, and whichever survives the trial ends it. */
export class Upgrades {
  readonly isOnTrial: boolean;
  readonly #options: UpgradesOptions;
  /** The latest upgrade that got as far as a restart. */
  #record: UpgradeRecord | undefined;
  #isBusy: boolean;
  #onCommit = (): void => {};
  readonly #committed = new Promise<void>((resolve) => {
    this.#onCommit = resolve;
  });

  /** The caller holds the lock on the agent's folder, so no other agent is on trial. */
  constructor(options: UpgradesOptions) {
    const { installation } = options;
    this.#options = options;
    this.#record = installation && readUpgradeRecord(installation);
    this.isOnTrial = installation !== undefined && installation.versionAt("current") !== version;
    this.#isBusy = this.isOnTrial;
    if (installation && !this.isOnTrial && installation.versionAt("next")) forgetNext(installation);
  }

  /** Whether this run has got so far that the next agent is to end it. */
  spansRestart(runId: string): boolean {
    return this.#record?.runId === runId;
  }

  /** Returns the run's value if nothing is to change. Otherwise the agent exits, and this never returns. */
  async begin(runId: string, request: UpgradeRequest, signal: AbortSignal): Promise<JsonObject> {
    const { installation, packageDir, log } = this.#options;
    if (this.#isBusy) throw refused("another upgrade of this agent is under way");
    if (request.releases[0]?.version === version) return { changed: false, version, msg: `${version} already` };
    if (installation === undefined) throw refused(howToUpgrade(packageDir));
    const release = chooseRelease(request.releases);
    const record = { runId, from: version, to: release.version, trialMs: request.trialMs };
    if (request.check) return changeOf(record);

    this.#isBusy = true;
    try {
      // An installer that was cut short may have named another version, which is about to be deleted.
      installation.link("current", version);
      installation.removeVersionsBut(version);
      await fetchRelease(installation, release, request.fileClient());
      for (const deadline = performance.now() + quietTimeoutMs; ; await sleep(100, signal)) {
        const others = this.#options.jobsAtRisk().filter((id) => id !== runId);
        if (others.length === 0) break;
        if (performance.now() > deadline)
          throw refused(
            `for ${formatDuration(quietTimeoutMs)}, a restart would have interrupted a job, such as ${others[0]}`,
          );
      }
      // Nothing is awaited from that check on, so no run starts in between.
      signal.throwIfAborted();
      beginRecord(installation, record);
      installation.link("next", record.to);
    } catch (cause) {
      this.#isBusy = false;
      forgetNext(installation);
      const isDisk = [cause, (cause as Error).cause].some((each) => hasCode(each, "ENOSPC", "EDQUOT", "EROFS", "EIO"));
      throw isDisk
        ? new RunFailure("agent_disk", `cannot write in ${installation.root}: ${describeError(cause)}`)
        : cause;
    }
    this.#record = record;
    log.info({ to: record.to }, "exiting for an upgrade");
    this.#options.exit();
    return new Promise(() => {});
  }

  /** For an agent that is on trial. Throws if the launcher has given up on it. */
  async commitWhenSteady(isConnected: () => boolean, signal: AbortSignal): Promise<void> {
    await untilSteady(isConnected, signal);
    this.#options.installation?.commit();
    this.#options.log.info({ from: this.#record?.from }, "passed its trial");
    this.#isBusy = false;
    this.#onCommit();
  }

  /** The value of a run for which `spansRestart` holds. */
  async end(): Promise<JsonObject> {
    const [installation, record] = [this.#options.installation as Installation, this.#record as UpgradeRecord];
    if (this.isOnTrial) await this.#committed;
    if (record.to === version) return changeOf(record);
    throw new RunFailure(
      "upgrade_rolled_back",
      `${version} is back, since ${record.to} ${explainTrial(installation, record)}`,
    );
  }
}

function changeOf({ from, to }: UpgradeRecord): JsonObject {
  return { changed: true, from, version: to, msg: `from ${from} to ${to}` };
}

/** A trial must not begin at some later restart, once its run has been reported as failed. */
function forgetNext(installation: Installation): void {
  try {
    rmSync(installation.path("next"), { force: true });
  } catch {
    // On a read-only disk the launcher cannot begin it either.
  }
}
