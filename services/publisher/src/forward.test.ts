import { expect, test } from "vitest";
import { forwardTo } from "./forward.ts";

test("forwards public RPCs for their caller, and none that is between services", async () => {
  const echo = async (request: object, options: object) => ({ request, options });
  const handlers = forwardTo("JobResultService", { GetJob: echo, CreateJob: echo, Relay: echo });
  expect(Object.keys(handlers)).toEqual(["GetJob"]);

  const call = { caller: { kind: "anonymous" }, address: "h:1", signal: new AbortController().signal };
  const { request, options } = await handlers.GetJob({ jobId: "j" }, call);
  expect(request).toEqual({ jobId: "j" });
  expect(options.signal).toBe(call.signal);
  expect(JSON.parse(options.metadata["muster-caller"])).toEqual({ caller: call.caller, address: "h:1" });
});
