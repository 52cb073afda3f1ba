import { checkName, invalid, MusterError } from "@muster/protocol";
import type { Route } from "../http/router.ts";
import type { PipelineCalls } from "./pipeline-calls.ts";

/** `GET /v1/output?job=ID&member=ID&stream=stderr`: the exact bytes that a run has written so far, as a file. */
export function outputRoute(calls: PipelineCalls): Route {
  return async (exchange) => {
    const { job: jobId = "", member = "", stream = "stdout" } = Object.fromEntries(exchange.url.searchParams);
    // That also makes it safe in a header.
    checkName("the member's id", member);
    if (stream !== "stdout" && stream !== "stderr") throw invalid("the stream must be stdout or stderr");

    let sent = 0;
    const request = { jobId, member, snapshot: true };
    for await (const { job, events } of calls.stream("JobResultService", "WatchJob", request, exchange)) {
      if (!exchange.response.headersSent) {
        if (job?.withheld)
          throw new MusterError("PERMISSION_DENIED", "the job is sensitive, and its output is withheld");
        exchange.response.writeHead(200, {
          "content-type": "application/octet-stream",
          "content-disposition": `attachment; filename="${member}-${job?.id.slice(0, 8)}-${stream}.txt"`,
        });
      }
      for (const { output } of events) {
        const piece = output?.[`${stream}Bytes`] ?? output?.[stream];
        if (!output || piece === undefined) continue;
        // A Redis that lost its last writes stores a piece again.
        const data = Buffer.from(piece).subarray(Math.max(0, sent - output.offset));
        sent += data.length;
        await exchange.write(data);
      }
    }
    exchange.response.end();
  };
}
