import { MusterError } from "@muster/protocol";
import type { Call, Listener, Serve, ServiceScope } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { forCaller } from "./forward.ts";

interface Peers {
  readonly context: Stub<"ContextService">;
  readonly sessions: Stub<"SessionService">;
  readonly people: Stub<"PersonService">;
}

/** The publisher's HTTP listener, and the one handler that depends on it. Without the option, none of it is loaded. */
export function webParts(scope: ServiceScope, { context, sessions, people }: Peers) {
  const { web } = scope.config;
  let listener: Listener | undefined;
  return {
    listen:
      web &&
      (async (serve: Serve): Promise<Listener> => {
        const { startGateway } = await import("@muster/gateway");
        listener = await startGateway(web, scope, { serve, context, people });
        return listener;
      }),

    async CreateLink(request: object, call: Call) {
      if (listener === undefined) {
        throw new MusterError("FAILED_PRECONDITION", "this mesh serves no console: give its publisher --web-listen");
      }
      const link = await sessions.CreateLink(request, forCaller(call));
      // A browser sends no fragment to any server, so the secret is in no proxy's log.
      return { ...link, url: `${listener.url}/#link=${link.secret}` };
    },
  };
}
