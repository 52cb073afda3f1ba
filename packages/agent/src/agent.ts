import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describeError, messageOf } from "@muster/base";
import { features, MusterError, version } from "@muster/protocol";
import { type Metrics, runObserver, type Tracer } from "@muster/telemetry";
import { expiryOf, keepRenewing } from "@muster/transport";
import { ContextReporter } from "./contexts/context-reporter.ts";
import { ContextPool } from "./contexts/pool.ts";
import { type AllowListOptions, allowList } from "./executors/allow-list.ts";
import { chain } from "./executors/executor.ts";
import { Slots } from "./executors/slots.ts";
import { splay } from "./executors/splay.ts";
import { Facts } from "./facts/facts.ts";
import { defaultFactsIntervalMs, keepFresh } from "./facts/keep-fresh.ts";
import { builtins } from "./functions/builtins.ts";
import { Launch, type LaunchOptions } from "./installation/launch.ts";
import { lockFile } from "./lock.ts";
import { type JoinOptions, membershipOf, renew } from "./membership.ts";
import { MeshConnection } from "./mesh-connection.ts";
import { BundleCache } from "./modules/bundle-cache.ts";
import { Journal } from "./runs/journal.ts";
import { Runs } from "./runs/runs.ts";
import { Supervisors } from "./supervisor/supervisors.ts";
import { forwardRules } from "./tunnels/forward-rules.ts";
import { Tunnels } from "./tunnels/tunnels.ts";
import { tryCommand } from "./upgrade/trial.ts";
import { Upgrades } from "./upgrade/upgrades.ts";

export interface AgentOptions extends JoinOptions, AllowListOptions {
  /** A JSON or YAML file whose top-level keys replace collected facts. */
  readonly factsFile?: string | undefined;
  /** How often to read again the facts that change by themselves. Default: each minute. */
  readonly factsIntervalMs?: number | undefined;
  /** How many runs may be under way at once. */
  readonly maxRuns: number;
  /** How many contexts to keep open, and how long an idle context stays open. */
  readonly maxContexts: number;
  readonly contextIdleMs: number;
  /** The built supervisor program. */
  readonly supervisorPath: string;
  /** The built program that runs a tunnel's process. */
  readonly monitorPath: string;
  /** The folder that holds the agent's `dist`. */
  readonly packageDir: string;
  /** Set if an installation's launcher started the agent. */
  readonly launch?: LaunchOptions | undefined;
  /** The hosts, besides loopback, to which a port may be forwarded. See tunnels/forward-rules.ts. */
  readonly allowForward?: readonly string[] | undefined;
  /** Called when the agent stops. By default its commands keep running, and the next agent takes them over. */
  readonly cancelRunsOnStop?: () => boolean;
  readonly metrics?: Metrics | undefined;
  readonly tracer?: Tracer | undefined;
}

/** Runs an agent until `signal` aborts, or it makes way for an upgrade. Throws only for what a retry would not fix. */
export async function runAgent(options: AgentOptions, signal: AbortSignal): Promise<void> {
  const launch = options.launch && new Launch(options.launch);
  try {
    await serve(options, launch, signal);
  } catch (error) {
    if (!signal.aborted) launch?.report({ state: "failed", problem: messageOf(error) });
    throw error;
  }
}

async function serve(options: AgentOptions, launch: Launch | undefined, stop: AbortSignal): Promise<void> {
  const exit = new AbortController();
  const signal = AbortSignal.any([stop, exit.signal]);
  const { dir, metrics, tracer, factsIntervalMs = defaultFactsIntervalMs } = options;
  if (process.platform !== "linux") throw new MusterError("FAILED_PRECONDITION", "the agent runs on Linux only");
  const mayForward = forwardRules(options.allowForward);
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw new MusterError("FAILED_PRECONDITION", `cannot make the folder ${dir}: ${describeError(cause)}`, { cause });
  }
  const lock = await lockFile(join(dir, "lock"), `another agent is using the folder ${dir}`);
  try {
    // The facts are loaded before joining, so that a bad facts file does not use up the join token.
    const facts = await Facts.load(options.factsFile);
    const membership = await membershipOf(options, signal);
    const log = options.log.child({ member: membership.id });
    const journal = new Journal(join(dir, "journal"));
    const supervisors = new Supervisors(options.supervisorPath, journal.dir);
    const slots = new Slots(options.maxRuns);
    const contexts = new ContextPool({ maxOpen: options.maxContexts, idleMs: options.contextIdleMs, log });
    const hello = {
      version,
      features: [...features],
      instanceId: randomUUID(),
      journalId: journal.id,
      bootId: journal.bootId,
    };
    const contextReporter = new ContextReporter();
    const mesh = new MeshConnection(membership, hello, facts, contextReporter, log);
    mesh.onChange = (problem) => launch?.report(problem ? { state: "retrying", problem } : { state: "connected" });
    const upgrades = new Upgrades({
      installation: launch?.installation,
      packageDir: options.packageDir,
      log,
      jobsAtRisk: () => runs.jobsAtRisk(),
      exit() {
        runs.stopStarting();
        launch?.makeSureOfRestart();
        exit.abort();
      },
    });
    const runs: Runs = new Runs({
      upgrades,
      memberId: membership.id,
      functions: builtins,
      executor: chain(allowList(options), splay, slots.executor),
      dial: () => mesh.dial(),
      connection: () => mesh.channel,
      contexts,
      contextReporter,
      facts,
      journal,
      bundles: new BundleCache(join(dir, "modules")),
      slots,
      supervisors,
      tracer,
      observe: metrics && runObserver(metrics, "muster_agent"),
      log,
    });
    const tunnels = new Tunnels({
      memberId: membership.id,
      allowList: options,
      mayForward,
      contexts,
      monitorPath: options.monitorPath,
      dial: () => mesh.dial(),
      log,
    });

    metrics?.gauge("muster_agent_tunnels_open", "The tunnels that it serves.", () => tunnels.size);
    metrics?.gauge("muster_agent_connected", "Whether it has its stream to the mesh.", () => Number(mesh.isConnected));
    metrics?.gauge(
      "muster_certificate_expiry_timestamp_seconds",
      "When its certificate expires.",
      () => expiryOf(membership.cert).getTime() / 1000,
    );

    // A renewal leaves the open stream alone. The next connection uses the new certificate.
    const stopUpkeep = new AbortController();
    const renewOnce = async (): Promise<string> => {
      const channel = mesh.dial();
      const cert = await renew(dir, membership, channel, stopUpkeep.signal).finally(() => channel.close());
      log.info({ until: expiryOf(cert) }, "renewed its certificate");
      return cert;
    };
    const onFailure = (error: unknown): void => log.warn(`cannot renew its certificate: ${messageOf(error)}`);

    runs.recover();
    try {
      keepRenewing(membership.cert, renewOnce, onFailure, stopUpkeep.signal).catch(() => {});
      // Apart, so that a slow context does not hold up the agent's own facts.
      for (const subject of [facts, contextReporter]) {
        void keepFresh(() => subject.resurvey(), factsIntervalMs, log, stopUpkeep.signal);
      }
      if (launch && upgrades.isOnTrial) await tryCommand(launch.installation, supervisors, signal);
      const trial = upgrades.isOnTrial && upgrades.commitWhenSteady(() => mesh.isConnected, signal);
      await Promise.all([mesh.run(runs, tunnels, signal), trial]);
    } finally {
      stopUpkeep.abort();
      exit.abort();
      await Promise.all([runs.close(options.cancelRunsOnStop?.() ?? false), tunnels.close()]);
      supervisors.close();
      contexts.close();
    }
  } finally {
    lock.release();
  }
}
