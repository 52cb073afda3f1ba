import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describeError, messageOf } from "@muster/base";
import { MusterError, version } from "@muster/protocol";
import { type Metrics, runObserver, type Tracer } from "@muster/telemetry";
import { expiryOf, keepRenewing } from "@muster/transport";
import { ContextPool } from "./contexts/pool.ts";
import { type Allowed, allowList } from "./executors/allow-list.ts";
import { chain } from "./executors/executor.ts";
import { Slots } from "./executors/slots.ts";
import { splay } from "./executors/splay.ts";
import { Facts } from "./facts/facts.ts";
import { builtins } from "./functions/builtins.ts";
import { Link } from "./link.ts";
import { lockFile } from "./lock.ts";
import { type JoinOptions, membershipOf, renew } from "./membership.ts";
import { BundleCache } from "./modules/bundle-cache.ts";
import { Journal } from "./runs/journal.ts";
import { features } from "./runs/perform.ts";
import { Runs } from "./runs/runs.ts";
import { Supervisors } from "./supervisor/supervisors.ts";

export interface AgentOptions extends JoinOptions, Allowed {
  /** A JSON or YAML file whose top-level keys replace collected facts. */
  readonly factsFile?: string | undefined;
  /** How many runs may be under way at once. */
  readonly maxRuns: number;
  /** How many contexts to keep open, and for how long once they are idle. */
  readonly maxContexts: number;
  readonly contextIdleMs: number;
  /** The built supervisor program. */
  readonly supervisorPath: string;
  /** Asked when the agent stops. By default its commands go on, for the next agent to find. */
  readonly cancelRunsOnStop?: () => boolean;
  readonly metrics?: Metrics | undefined;
  readonly tracer?: Tracer | undefined;
}

/** Runs an agent until `signal` aborts. It throws only for what trying again would not mend. */
export async function runAgent(options: AgentOptions, signal: AbortSignal): Promise<void> {
  const { dir, metrics, tracer } = options;
  if (process.platform !== "linux") throw new MusterError("FAILED_PRECONDITION", "the agent runs on Linux only");
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw new MusterError("FAILED_PRECONDITION", `cannot make the folder ${dir}: ${describeError(cause)}`, { cause });
  }
  const lock = await lockFile(join(dir, "lock"), `another agent is using the folder ${dir}`);
  try {
    // Before joining, so that a bad file does not cost a use of the token.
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
    const link = new Link(membership, hello, facts, log);
    const runs = new Runs({
      memberId: membership.id,
      functions: builtins,
      execute: chain(allowList(options), splay, slots.executor),
      dial: () => link.dial(),
      tellFacts: (uid, values) => link.tellFacts(uid, values),
      contexts,
      facts,
      journal,
      bundles: new BundleCache(join(dir, "modules")),
      slots,
      supervisors,
      tracer,
      observe: metrics && runObserver(metrics, "muster_agent"),
      log,
    });

    metrics?.gauge("muster_agent_connected", "Whether it has its stream to the mesh.", () => Number(link.isConnected));
    metrics?.gauge(
      "muster_certificate_expiry_timestamp_seconds",
      "When its certificate expires.",
      () => expiryOf(membership.cert).getTime() / 1000,
    );

    // The open stream is not touched: only the next one has the new certificate.
    const over = new AbortController();
    const renewOnce = async (): Promise<string> => {
      const channel = link.dial();
      const cert = await renew(dir, membership, channel, over.signal).finally(() => channel.close());
      log.info({ until: expiryOf(cert) }, "renewed its certificate");
      return cert;
    };
    const onFailure = (error: unknown): void => log.warn(`cannot renew its certificate: ${messageOf(error)}`);

    runs.recover();
    try {
      keepRenewing(membership.cert, renewOnce, onFailure, over.signal).catch(() => {});
      await link.run(runs, signal);
    } finally {
      over.abort();
      await runs.close(options.cancelRunsOnStop?.() ?? false);
      supervisors.close();
      contexts.close();
    }
  } finally {
    lock.release();
  }
}
