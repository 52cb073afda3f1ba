import type { Route } from "../http/router.ts";
import type { PipelineCalls } from "./pipeline-calls.ts";

/** `GET /download/SHA256`: a release's archive or its installer, for anyone. */
export function downloadRoute(calls: PipelineCalls): Route {
  return async (exchange) => {
    const request = { sha256: exchange.url.pathname.replace(/.*\//, "") };
    for await (const { data } of calls.stream("ReleaseService", "FetchRelease", request, exchange, { secret: null })) {
      if (!exchange.response.headersSent)
        exchange.response.writeHead(200, { "content-type": "application/octet-stream" });
      await exchange.write(data);
    }
    exchange.response.end();
  };
}
