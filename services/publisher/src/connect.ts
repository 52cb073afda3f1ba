import { excerpt } from "@muster/base";
import { type ConnectRequest, checkFacts, type Hello, invalid, isUid, limits } from "@muster/protocol";
import { expectCaller, type Handlers, type Logger } from "@muster/runtime";
import type { News, Presence } from "./presence.ts";
import type { Relay } from "./relay.ts";
import { Session } from "./session.ts";

const failureReasons = ["RESULT_REASON_MEMBER_AWAY", "RESULT_REASON_NO_PYTHON"] as const;

/** Serves one agent's stream. Who it is comes from its certificate, never from what it sends. */
export function connectHandler(presence: Presence, relay: Relay, log: Logger): Handlers<"AgentService">["Connect"] {
  return async (requests, call) => {
    const { uid, name: member } = expectCaller(call.caller, "agent");
    let session: Session | undefined;

    for await (const request of requests) {
      if (session === undefined) {
        if (!request.hello) throw invalid("an agent's first message must be a hello");
        const { factsJson, driftingFactsJson, ...hello } = checked(request.hello);
        session = new Session(uid, hello, call);
        await presence.admit(session, { factsJson, driftingFactsJson });
        relay.attach(session);
        log.info({ member, address: call.address }, "an agent connected");
        session.onEnd(() => log.info({ member }, "an agent disconnected"));
      } else if (request.report) {
        if (session.takeStepReport(request.report)) continue;
        if (relay.report(session, request.report)) await session.expectAck();
      } else {
        const news = newsIn(request);
        if (news && (!news.contextUid || isUid(news.contextUid))) await presence.update(session, news);
      }
    }
  };
}

/** Returns nothing for a message that this release does not know. */
function newsIn({ factsJson, contextFacts, driftingFacts, failedContext }: ConnectRequest): News | undefined {
  if (failedContext?.contextUid && failedContext.failure) {
    const { reason, error } = failedContext.failure;
    const failure: News["failure"] = {
      reason: failureReasons.find((known) => known === reason) ?? "RESULT_REASON_CONTEXT_FAILED",
      error: excerpt(error, limits.contextErrorLength),
    };
    return { contextUid: failedContext.contextUid, failure };
  }
  const news: News | null = contextFacts ?? driftingFacts ?? (factsJson === undefined ? null : { factsJson });
  if (news) checkAllFacts(news);
  return news ?? undefined;
}

function checkAllFacts({ factsJson, driftingFactsJson }: News): void {
  if (typeof factsJson === "string") checkFacts(factsJson);
  if (driftingFactsJson) checkFacts(driftingFactsJson, limits.driftingFactsBytes);
}

function checked(hello: Hello): Hello {
  for (const field of ["version", "instanceId", "journalId", "bootId"] as const) {
    if (!/^[\w.+-]{1,100}$/.test(hello[field])) throw invalid(`the hello's ${field} is not a short, plain name`);
  }
  if (!/^[\w,.-]{0,2000}$/.test(hello.features.join()))
    throw invalid("the hello's features are not short, plain names");
  checkAllFacts(hello);
  return hello;
}
