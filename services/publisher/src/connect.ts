import { checkFacts, type Hello, invalid, isUid } from "@muster/protocol";
import { expectCaller, type Handlers, type Logger } from "@muster/runtime";
import type { Presence } from "./presence.ts";
import type { Relay } from "./relay.ts";
import { Session } from "./session.ts";

/** Serves one agent's stream. Who it is comes from its certificate, never from what it sends. */
export function connectHandler(presence: Presence, relay: Relay, log: Logger): Handlers<"AgentService">["Connect"] {
  return async (requests, call) => {
    const { uid, name: member } = expectCaller(call.caller, "agent");
    let session: Session | undefined;

    for await (const request of requests) {
      if (session === undefined) {
        if (!request.hello) throw invalid("an agent's first message must be a hello");
        const { factsJson, ...hello } = checked(request.hello);
        session = new Session(uid, hello, call);
        await presence.admit(session, factsJson);
        relay.attach(session);
        log.info({ member, address: call.address }, "an agent connected");
        session.onEnd(() => log.info({ member }, "an agent disconnected"));
      } else if (request.report) {
        if (relay.report(session, request.report)) await session.expectAck();
      } else if (request.contextFacts || request.factsJson !== undefined) {
        const { factsJson = "", contextUid = "" } = request.contextFacts ?? { factsJson: request.factsJson };
        checkFacts(factsJson);
        if (contextUid === "" || isUid(contextUid)) await presence.updateFacts(session, factsJson, contextUid);
      }
    }
  };
}

function checked(hello: Hello): Hello {
  for (const field of ["version", "instanceId", "journalId", "bootId"] as const) {
    if (!/^[\w.+-]{1,100}$/.test(hello[field])) throw invalid(`the hello's ${field} is not a short, plain name`);
  }
  if (!/^[\w,.-]{0,2000}$/.test(hello.features.join()))
    throw invalid("the hello's features are not short, plain names");
  checkFacts(hello.factsJson);
  return hello;
}
