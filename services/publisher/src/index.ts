import { fromMs, refuseRunbookScope, version } from "@muster/protocol";
import { type Call, Multiplexer, type RunningService, type ServiceConfig, startService } from "@muster/runtime";
import { type CallOptions, expiryOf } from "@muster/transport";
import { readAuditHandler } from "./audit-outcomes.ts";
import { automationHandlers, automationHealth } from "./automation.ts";
import { connectHandler } from "./connect.ts";
import { forCallerWithFiles } from "./file-scope.ts";
import { forCaller, forwardTo } from "./forward.ts";
import { functionHandlers } from "./functions.ts";
import { RecentGrants } from "./grants.ts";
import { playStepHandlers } from "./play-steps/index.ts";
import { Presence } from "./presence.ts";
import { publishHandlers } from "./publish.ts";
import { Relay } from "./relay.ts";
import { releaseHandlers, takeoverHandler } from "./releases.ts";
import { transferHandlers } from "./transfers/index.ts";
import { startTunnels } from "./tunnels/index.ts";
import { Publishers } from "./tunnels/publishers.ts";
import { loadWeb } from "./web.ts";

export async function startPublisher(config: ServiceConfig): Promise<RunningService> {
  const webParts = await loadWeb(config.web);
  return startService("publisher", config, async (scope) => {
    const { log } = scope;
    // The calls on a job's path are multiplexed for speed. Watches are, so that a stalled one holds only a small
    // window.
    const contextChannel = scope.channel("context");
    const context = new Multiplexer(contextChannel).stub("ContextService", [
      "Authenticate",
      "ResolveTarget",
      "RecordAudit",
      "ReportPresence",
      "WatchMemberChanges",
    ]);
    const fileChannel = scope.channel("file");
    const fileMultiplexer = new Multiplexer(fileChannel);
    const file = fileMultiplexer.stub("FileService", ["GetModule", "Grant", "FindMissing"]);
    const jobResultChannel = scope.channel("job-result");
    const jobResult = new Multiplexer(jobResultChannel);
    const jobs = jobResult.stub("JobResultService", ["CreateJob", "RunJob", "WatchJob", "WatchJobChanges"]);
    const jobStore = jobResult.stub("JobStoreService", ["StoreJob", "StoreAndWatchJob", "CheckPlay"]);
    const jobViews = jobResultChannel.stub("JobViewService");
    const sessions = contextChannel.stub("SessionService");
    const automation = scope.optionalChannel("automation");
    const releases = fileChannel.stub("ReleaseService");
    const peers = { context, file, releases, grants: new RecentGrants(file, config), jobs, jobStore };
    const { PublishAutomated, ...publishing } = publishHandlers(peers);
    const { listen, consoleUrl, CreateLink } = webParts(scope, contextChannel);
    const publishers = new Publishers(scope);
    const presence = new Presence(context, log, () => publishers.ownAddress);
    const relay = new Relay(jobs, () => presence.admitting, log);
    const { ServeTunnel, ...tunnelApis } = startTunnels(scope, {
      contextService: contextChannel,
      fileService: fileChannel,
      publishers,
      relay,
    });
    const steps = playStepHandlers({
      ...peers,
      registry: contextChannel.stub("TunnelRegistryService"),
      publishers,
      relay,
      graceMs: config.graceMs,
      isAdmitting: () => presence.admitting,
    });
    scope.background((signal) => presence.run(signal));
    scope.background((signal) => relay.run(signal));
    // The file service deletes only when it has just been told what is in use, so no outage costs a job its files.
    scope.every(5000, "sweep files", async () => {
      const { grantIds } = await jobs.ListOpenGrants({}, { timeoutMs: 3000 });
      await file.Sweep({ openGrantIds: [...grantIds, ...steps.openGrants()] }, { timeoutMs: 3000 });
    });

    /** Forwards a call that may remove members, for whom job-result must then stop waiting. */
    const removing =
      <Request, Response extends { removedUids: string[] }>(
        method: (request: Request, options: CallOptions) => Promise<Response>,
      ) =>
      async (request: Request, call: Call): Promise<Response> => {
        const response = await method(request, forCaller(call));
        relay.forget(response.removedUids);
        return response;
      };
    const withFiles = ({ jobId }: { jobId: string }, call: Call): Promise<CallOptions> =>
      forCallerWithFiles(jobId, call, { file, jobs });
    scope.needs("streams", () => presence.healthy && relay.healthy);
    config.metrics?.gauge("muster_agents_connected", "Agents whose streams this publisher holds.", () => relay.size);

    return {
      authority: context,
      listen,
      apis: {
        PublisherService: {
          ...publishing,
          RunPlayStep: steps.RunPlayStep,
          ...functionHandlers(file),
          GetHealth: async () => ({
            parts: { ...scope.parts, ...(await automationHealth(automation)) },
            consoleUrl: consoleUrl(),
            version,
            certificateExpiresAt: fromMs(expiryOf(scope.identity.cert).getTime()),
            caExpiresAt: fromMs(expiryOf(scope.identity.ca).getTime()),
          }),
        },
        AutomationService: automationHandlers(automation),
        AutomatedJobService: { PublishAutomated },
        SessionService: { ...forwardTo("SessionService", sessions), CreateLink },
        JobViewService: forwardTo("JobViewService", jobViews),
        AgentService: {
          Connect: connectHandler(presence, relay, log),
          ServeTunnel,
          RequestJoinToken: takeoverHandler(peers, contextChannel.stub("TakeoverService")),
        },
        ReleaseService: releaseHandlers(peers, consoleUrl),
        PlayStepPeerService: steps.PlayStepPeerService,
        ...tunnelApis,
        ContextService: {
          ...forwardTo("ContextService", context),
          async CreateApiToken(request, call) {
            refuseRunbookScope(request.scope);
            return context.CreateApiToken(request, forCaller(call));
          },
          ReadAudit: readAuditHandler(context, jobs),
          RemoveMembers: removing(context.RemoveMembers),
          SaveProgress: removing(context.SaveProgress),
          RemoveReactor: removing(context.RemoveReactor),
        },
        FileService: { ...forwardTo("FileService", file), ...transferHandlers(fileChannel, fileMultiplexer) },
        JobResultService: {
          ...forwardTo("JobResultService", jobs),
          GetJob: async (request, call) =>
            jobs.GetJob(request, request.whole ? await withFiles(request, call) : forCaller(call)),
          CancelJob: async (request, call) => jobs.CancelJob(request, await withFiles(request, call)),
          PauseJob: async (request, call) => jobs.PauseJob(request, await withFiles(request, call)),
          ResumeJob: async (request, call) => jobs.ResumeJob(request, await withFiles(request, call)),
          LabelJob: async (request, call) => jobs.LabelJob(request, await withFiles(request, call)),
        },
      },
    };
  });
}
