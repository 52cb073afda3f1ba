import type { Random } from "../random.ts";
import { type Flow, lineBytes, type Pool, poolBytes } from "./data.ts";

const kinds = ["terminal", "pipes", "port", "live"] as const;
export type TunnelKind = (typeof kinds)[number];

/** The ways in which the run ends a tunnel on purpose, in the words of the reason that each must give. */
const stops = ["closed", "revoked", "caller_left"] as const;
export type Stop = (typeof stops)[number];

/** A tunnel before it is opened, or for a live command one on each of its members. */
export interface PlannedTunnel {
  readonly number: number;
  readonly kind: TunnelKind;
  readonly members: readonly string[];
  /** Which of the callers opens it. */
  readonly caller: number;
  readonly input: Flow;
  readonly stdout: Flow;
  readonly stderr: Flow;
  readonly exitCode: number;
  /** Its processes ignore HUP and TERM, and so live to see what becomes of their input. */
  readonly isStubborn: boolean;
  /** Such a tunnel never finishes, so a stop that does not work shows. */
  readonly stop?: { readonly how: Stop; readonly afterMs: number } | undefined;
}

/** A large flow is more than a window, so that its writer has to wait for its reader. */
const largeBytes = { binary: [4_500_000, 9_000_000], text: [300_000, 1_500_000] } as const;

export function planTunnels(
  random: Random,
  { tunnels, callers, maxLifeMs }: { readonly tunnels: number; readonly callers: number; readonly maxLifeMs: number },
  members: readonly string[],
): PlannedTunnel[] {
  function planFlow(pool: Pool, isUsed: boolean): Flow {
    const [low, high] = random.oneIn(pool === "text" ? 4 : 10) ? largeBytes[pool] : [1, 100_000];
    const lines = isUsed ? Math.ceil(random.between(low, high) / lineBytes) : 0;
    const pieces = random.between(1, 20);
    return {
      pool,
      offset: lineBytes * random.between(0, poolBytes[pool] / lineBytes - lines),
      bytes: lineBytes * lines,
      pieceBytes: Math.ceil((lineBytes * lines) / pieces),
      pauseMs: Math.round(random.between(0, maxLifeMs) / pieces),
      stallAtBytes: random.between(0, (lineBytes * lines) / 4),
      stallMs: isUsed && random.oneIn(3) ? random.between(0, maxLifeMs / 2) : 0,
    };
  }

  const plans: PlannedTunnel[] = [];
  for (let planned = 0; planned < tunnels; ) {
    for (const kind of random.shuffled(kinds)) {
      // A live command does not tell its caller the ids with which an administrator would close it.
      const [how = "closed"] = random.shuffled(stops.filter((each) => kind !== "live" || each !== "closed"));
      const plan = {
        number: plans.length,
        kind,
        members: random.shuffled(members).slice(0, kind === "live" ? 2 : 1),
        caller: random.between(0, callers - 1),
        input: planFlow("binary", kind !== "live"),
        stdout: planFlow(kind === "terminal" ? "text" : "binary", true),
        stderr: planFlow("binary", kind === "pipes" || kind === "live"),
        exitCode: random.oneIn(3) ? random.between(1, 120) : 0,
        isStubborn: random.oneIn(4),
        stop: random.oneIn(4) ? { how, afterMs: random.between(0, maxLifeMs / 2) } : undefined,
      };
      plans.push(plan);
      planned += plan.members.length;
    }
  }
  return plans;
}
