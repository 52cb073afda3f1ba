import { MusterError } from "@muster/protocol";
import { expect, test } from "vitest";
import { Recorder } from "./recorder.ts";

test.each([
  [false, 40_000 - 3],
  [true, -3],
])(
  "while writes fail and strict is %s, the agent may forget up to %i, and so no half of a character",
  async (strictRecording, releasable) => {
    const failures: string[] = [];
    const recorder = new Recorder({
      recordings: { AppendRecording: () => Promise.reject(new MusterError("UNAVAILABLE", "down")) },
      policy: { strictRecording, resumeMs: 60_000 },
      header: {},
      elapsedMs: 0,
      onProgress() {},
      onFailure: (message) => failures.push(message),
    });
    recorder.output({ offset: 0, data: Buffer.alloc(40_000, "✓") });
    await expect.poll(() => failures).toEqual(["down"]);
    expect(recorder.releasable(40_000)).toBe(releasable);
    await recorder.close(false);
    expect(recorder.isIncomplete).toBe(true);
  },
);
