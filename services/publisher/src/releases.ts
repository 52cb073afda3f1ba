import { isJobId, isUid, limits, MusterError } from "@muster/protocol";
import { expectCaller, type Handlers } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { findReleases } from "./find-releases.ts";
import { forCaller, forwardTo } from "./forward.ts";
import { installLine } from "./install-line.ts";
import type { Peers } from "./peers.ts";

export function releaseHandlers({ releases, context }: Peers, gatewayUrl: () => string | undefined) {
  let downloads = 0;
  return {
    ...forwardTo("ReleaseService", releases),

    async *FetchRelease(request, call) {
      if (downloads >= limits.releaseDownloads)
        throw new MusterError("RESOURCE_EXHAUSTED", `${downloads} machines are fetching a release: try again soon`);
      downloads++;
      try {
        yield* releases.FetchRelease(request, forCaller(call));
      } finally {
        downloads--;
      }
    },

    async CreateInstallLine({ token: asked, version }, call) {
      const url = gatewayUrl();
      if (url === undefined) {
        const advice =
          "give `muster serve` --web-listen HOST:PORT, with --web-cert and --web-key unless that is loopback";
        throw new MusterError("FAILED_PRECONDITION", `the line needs the mesh's HTTP gateway, which is off: ${advice}`);
      }
      const found = await findReleases(releases, version, forCaller(call));
      const made = asked && (await context.CreateJoinToken({ ...asked, uses: asked.uses || 1 }, forCaller(call)));
      return { line: installLine(url, found, made?.secret), token: made?.token, url, version: found[0].version };
    },
  } satisfies Partial<Handlers<"ReleaseService">>;
}

/** The token goes to the one gateway that is running the job on the context, and is stored in no job. */
export function takeoverHandler(
  { jobStore }: Peers,
  takeovers: Stub<"TakeoverService">,
): Handlers<"AgentService">["RequestJoinToken"] {
  return async ({ jobId, contextUid: uid }, call) => {
    const request = { jobId, uid, gatewayUid: expectCaller(call.caller, "agent").uid };
    if (!isJobId(jobId) || !isUid(uid) || !(await jobStore.CheckInstall(request, forCaller(call))).underWay)
      throw new MusterError("PERMISSION_DENIED", "no job has this agent installing on that context");
    return takeovers.CreateTakeoverToken({ uid }, forCaller(call));
  };
}
