import { MusterError } from "@muster/protocol";
import type { Call, Listener, Serve, ServiceScope, WebConfig } from "@muster/runtime";
import type { Channel } from "@muster/transport";
import { forCaller } from "./forward.ts";

/**
 * Returns what makes the publisher's HTTP listener, and the one handler that depends on it. A publisher that has no such
 * listener loads none of its code.
 */
export async function loadWeb(config: WebConfig | undefined) {
  const gateway = config && (await import("@muster/gateway"));
  const loaded = config && gateway?.loadGateway(config);

  return (scope: ServiceScope, contextService: Channel) => {
    const [context, people] = [contextService.stub("ContextService"), contextService.stub("PersonService")];
    const sessions = contextService.stub("SessionService");
    let listener: Listener | undefined;
    return {
      consoleUrl: (): string | undefined => listener?.url,

      async listen(serve: Serve): Promise<Listener | undefined> {
        listener = loaded && (await gateway?.startGateway(loaded, scope, { serve, context, people }));
        return listener;
      },

      async CreateLink(request: object, call: Call) {
        if (listener === undefined) {
          throw new MusterError("FAILED_PRECONDITION", "this mesh serves no console: give its publisher --web-listen");
        }
        const link = await sessions.CreateLink(request, forCaller(call));
        // A browser sends no fragment to any server, so the secret is in no proxy's log.
        return { ...link, url: `${listener.url}/#link=${link.secret}` };
      },
    };
  };
}
