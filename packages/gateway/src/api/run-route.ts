import { formatBytes } from "@muster/base";
import type { Result } from "@muster/client";
import { ResultAssembler, toJob } from "@muster/client/results";
import { limits, MusterError, type RunRequestInit } from "@muster/protocol";
import type { Exchange } from "../http/exchange.ts";
import type { Route } from "../http/router.ts";
import { sendLines } from "./json-lines.ts";
import { methodOf } from "./methods.ts";
import type { PipelineCalls } from "./pipeline-calls.ts";

/** `POST /v1/run`: PublisherService.Run, with its events joined into the lines that `muster run --json` prints. */
export function runRoute(calls: PipelineCalls): Route {
  /** A line has all of a run's output, so that output is held until the run ends. This counts it for all calls. */
  let heldBytes = 0;

  async function* resultsOf(request: RunRequestInit, exchange: Exchange): AsyncGenerator<Result[]> {
    const assembler = new ResultAssembler();
    const held = new Map<string, number>();
    let job: ReturnType<typeof toJob> | undefined;
    const release = (): void => {
      for (const bytes of held.values()) heldBytes -= bytes;
      held.clear();
    };
    try {
      for await (const response of calls.stream("PublisherService", "Run", request, exchange)) {
        if (job === undefined && response.job) exchange.response.setHeader("muster-job-id", response.job.id);
        job = response.job ? toJob(response.job) : job;
        yield [];
        for (const message of response.events) {
          const event = job && assembler.take(message, job);
          const before = held.get(message.agent) ?? 0;
          if (event?.type === "output") {
            held.set(message.agent, before + event.data.length);
            heldBytes += event.data.length;
            if (heldBytes <= limits.webHeldOutputBytes) continue;
            // At once: while the stream closes, other calls would be refused for these bytes too.
            release();
            throw tooMuchOutput(job?.id);
          } else if (event?.type === "result") {
            yield [event.result];
            if (event.result.status !== "lost" && held.delete(message.agent)) heldBytes -= before;
          }
        }
      }
    } finally {
      release();
    }
  }

  return async (exchange) => {
    await calls.admitBody(exchange);
    const request = methodOf("PublisherService", "Run").requestFromJson(await exchange.readJson(limits.requestBytes));
    await sendLines(exchange, resultsOf(request as RunRequestInit, exchange));
  };
}

function tooMuchOutput(jobId: string | undefined): MusterError {
  const problem = `the publisher holds ${formatBytes(limits.webHeldOutputBytes)} of unfinished output, which is the limit`;
  const message = `${problem}; the job goes on, and JobResultService/WatchJob has no such limit`;
  return new MusterError("RESOURCE_EXHAUSTED", message, { details: { jobId } });
}
