import {
  failAsTooOld,
  formatDuration,
  fromStruct,
  howToAddOwn,
  type Invocation,
  installFunction,
  invalid,
  limits,
  type MemberRef,
  MusterError,
  minTrialMs,
  version as ownVersion,
  type Release,
  type ResolveTargetResponse,
  trialMsOf,
  upgradeFunction,
} from "@muster/protocol";
import { authorize, type Call } from "@muster/runtime";
import type { CallOptions, Stub } from "@muster/transport";
import { forCaller } from "./forward.ts";
import type { Peers } from "./peers.ts";

/** The members on which each function that takes a release can run. */
const eligible = new Map([
  [upgradeFunction, { kind: "agent", fits: ({ hops }: MemberRef) => hops.length === 0 }],
  [installFunction, { kind: "ssh context", fits: ({ hops }: MemberRef) => hops.at(-1)?.method === "ssh" }],
]);

/** A version's archives. Throws, and says how to add one, if there are none. */
export async function findReleases(
  service: Stub<"ReleaseService">,
  asked: string,
  options: CallOptions,
): Promise<[Release, ...Release[]]> {
  const version = asked || ownVersion;
  const { releases, ownProblem } = await service.ListReleases({ version }, options).catch(failAsTooOld("releases"));
  const [first, ...others] = releases;
  if (first) return [first, ...others];
  if (!ownProblem)
    throw new MusterError(
      "NOT_FOUND",
      `the mesh has no release ${version}: \`muster release list\` shows those that it has`,
    );
  throw new MusterError("FAILED_PRECONDITION", howToAddOwn(ownProblem));
}

/**
 * Leaves out the members on which the function would do nothing. One of those could otherwise pass as a canary, or fill
 * a stage, and prove nothing.
 */
export async function keepEligible(
  resolved: ResolveTargetResponse,
  name: string,
  { file }: Peers,
  options: CallOptions,
): Promise<{ resolved: ResolveTargetResponse; whyNobody?: MusterError }> {
  const rule = eligible.get(name);
  if (!rule || resolved.members.length === 0 || (await file.GetModule({ name }, options)).module) return { resolved };
  const narrowed = { resolved: { ...resolved, members: resolved.members.filter(rule.fits) } };
  if (narrowed.resolved.members.length > 0) return narrowed;
  const message = `the target matches no ${rule.kind}, and ${name} runs on nothing else`;
  return { ...narrowed, whyNobody: new MusterError("NOT_FOUND", message, { reason: "no_members" }) };
}

/** Gives a call the archives that it is about. A module that has the function's name was there first, and keeps it. */
export async function withReleases(invocation: Invocation, call: Call, { releases }: Peers): Promise<Invocation> {
  const { function: name, kwargs, module } = invocation;
  if (!eligible.has(name) || module) return { ...invocation, releases: [] };
  if (name === installFunction) authorize(name, "admin with no scope", call.caller, call.caller);
  else checkTrial(trialMsOf(invocation));
  // A retry keeps to the first job's version.
  const version = invocation.releases[0]?.version ?? fromStruct(kwargs).version ?? "";
  return { ...invocation, releases: await findReleases(releases, String(version), forCaller(call)) };
}

function checkTrial(ms: number): void {
  const [least, most] = [minTrialMs, limits.trialMs].map(formatDuration);
  if (ms < minTrialMs || ms > limits.trialMs) throw invalid(`the trial must be from ${least} to ${most}`);
}
