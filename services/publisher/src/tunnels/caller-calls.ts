import {
  callOfTunnel,
  failAsTooOld,
  hasCode,
  invalid,
  MusterError,
  type TunnelClaim,
  type TunnelPolicyInit,
  type TunnelResume,
  type TunnelSpec,
  tunnelWindows,
} from "@muster/protocol";
import {
  AuditedFailure,
  type Call,
  describeCaller,
  detailsOf,
  type Handlers,
  type Logger,
  type TunnelSettings,
  withFailure,
} from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { checkScope } from "../check-job.ts";
import { forCaller } from "../forward.ts";
import type { agentCalls } from "./agent-calls.ts";
import { type CallerCall, type CallerLink, callerLink, withEndpoint } from "./caller-link.ts";
import { completeTunnel, destinationOf } from "./check-tunnel.ts";
import { firstAndRest } from "./first-and-rest.ts";
import { Home, type HomeOptions } from "./home.ts";
import type { Homes } from "./homes.ts";
import type { Publishers } from "./publishers.ts";

export interface CallerCallDependencies {
  readonly settings: TunnelSettings;
  readonly registry: Stub<"TunnelRegistryService">;
  readonly tunnels: Stub<"TunnelService">;
  readonly context: Stub<"ContextService">;
  readonly owners: Stub<"OwnerService">;
  readonly recordings: Stub<"RecordingService">;
  readonly homes: Homes;
  readonly publishers: Publishers;
  readonly invite: ReturnType<typeof agentCalls>["invite"];
  readonly log: Logger;
}

const tooOld = failAsTooOld("tunnels");

/** The public RPCs that the publisher serves itself. */
export function callerCalls(
  deps: CallerCallDependencies,
): Pick<Handlers<"TunnelService">, "OpenTunnel" | "CheckTunnel" | "ReadRecording"> {
  const { settings, registry, tunnels, context, owners, recordings, homes, publishers, invite, log } = deps;

  function policyOf(spec: TunnelSpec): TunnelPolicyInit {
    const isRecorded = settings.recording !== "off" && callOfTunnel(spec).function === "tunnel.shell";
    return {
      maxPerToken: settings.maxPerToken,
      maxPerAgent: settings.maxPerAgent,
      idleMs: settings.idleMs,
      resumeMs: spec.resumable ? settings.resumeMs : 0,
      recordingRetentionMs: isRecorded ? settings.recordingRetentionMs : 0,
      strictRecording: isRecorded && settings.recording === "strict",
    };
  }

  async function register(spec: TunnelSpec, call: Call, dryRun = false) {
    const { member, process } = spec;
    const asked = callOfTunnel(spec);
    const described = { ...asked, env: Object.keys(asked.env), destination: destinationOf(spec) };
    try {
      checkScope(asked, call.caller);
      const request = { ...described, member, terminal: process?.terminal, policy: policyOf(spec), dryRun };
      // It is not cancelled with the call, which could leave a tunnel registered that has no home.
      const { metadata } = forCaller(call);
      return await registry.RegisterTunnel({ ...request, home: publishers.ownAddress }, { metadata }).catch(tooOld);
    } catch (error) {
      if (!(error instanceof MusterError && hasCode(error, "PERMISSION_DENIED"))) throw error;
      const details = detailsOf({ ...described, env: described.env.join() });
      const entry = { who: describeCaller(call.caller), address: call.address, action: "OpenTunnel", details };
      throw new AuditedFailure(error, withFailure({ ...entry, members: [member] }, error));
    }
  }

  async function serve(claim: TunnelClaim | null, parts: Pick<HomeOptions, "call" | "caller" | "order" | "resumeKey">) {
    if (!claim?.tunnel || !claim.policy) throw new Error("the registry gave no claim");
    const { tunnel, policy, agentPublisher, agentUid } = claim;
    if (tunnel.end) return parts.caller.write({ end: tunnel.end });
    const { metadata } = forCaller(parts.call);
    const home = new Home({
      ...parts,
      order: { ...parts.order, resumeMs: policy.resumeMs },
      claim: { ...claim, tunnel, policy },
      recordings,
      log,
      invite: (invitation) => invite(agentPublisher, agentUid, invitation),
      isCallerValid: () =>
        owners.CheckOwner({}, { metadata, timeoutMs: 1000 }).then(
          ({ valid }) => valid,
          () => true,
        ),
    });
    await homes.serve(home);
    await home.tellCaller();
  }

  async function start(given: TunnelSpec, link: CallerLink, call: CallerCall): Promise<void> {
    const checked = completeTunnel(given);
    const { claim, resumeKey, contextUid, hops } = await register(checked, call);
    const spec = { ...checked, windowBytes: checked.windowBytes || tunnelWindows.terminalBytes };
    const caller = checked.windowBytes === 0 ? withEndpoint(link, spec.windowBytes, call) : link;
    await serve(claim, { call, caller, resumeKey, order: { spec, route: contextUid ? { contextUid, hops } : null } });
  }

  async function resume(request: TunnelResume, caller: CallerLink, call: CallerCall): Promise<void> {
    const { claim } = await registry.ClaimTunnel({ resume: request, home: publishers.ownAddress }, forCaller(call));
    await serve(claim, { call, caller, order: {} });
  }

  return {
    async OpenTunnel(all, call) {
      const [first, rest] = await firstAndRest(all);
      if (first?.start) return start(first.start, callerLink(rest, call), call);
      if (first?.resume) return resume(first.resume, callerLink(rest, call), call);
      throw invalid("the first message must be start or resume");
    },

    async CheckTunnel({ spec }, call) {
      if (spec === null) throw invalid("the request has no spec");
      await register(completeTunnel(spec), call, true);
      return {};
    },

    async *ReadRecording({ tunnelId }, call) {
      const options = forCaller(call);
      const { tunnel } = await tunnels.GetTunnel({ tunnelId }, options).catch(tooOld);
      if (!tunnel?.recorded) throw new MusterError("NOT_FOUND", `the tunnel ${tunnel?.id} was not recorded`);
      const entry = { who: describeCaller(call.caller), address: call.address, action: "ReadRecording" };
      await context.RecordAudit(
        { entries: [{ ...entry, details: { tunnel: tunnel.id }, members: [tunnel.member] }] },
        options,
      );
      yield* recordings.FetchRecording({ tunnelId: tunnel.id }, options);
    },
  };
}
