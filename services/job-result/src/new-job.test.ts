import { codecOf } from "@muster/protocol";
import { expect, test } from "vitest";
import { describeJob } from "./new-job.ts";
import { batchSizeOf } from "./new-rollout.ts";
import { PayloadCipher } from "./payload-cipher.ts";

test.each([
  [10, 25, 3],
  [7, 100, 7],
  [0.001, 3, 1],
  [100, 9, 9],
])("takes %d%% of %d as %d", (batchPercent, members, size) => {
  expect(batchSizeOf({ batchPercent }, members)).toBe(size);
});

test("gives a request the same id and digest in every release, whatever its members and the order of its keys", () => {
  const describe = (invocation: object, members: object[] = []) => {
    const request = { requestId: "r", target: "*", members, policy: { sensitive: false } };
    const { id, digest } = describeJob(
      { ...request, invocation: { function: "f", args: [], kwargs: null, ...invocation } },
      { uid: "u" },
      new PayloadCipher(Buffer.alloc(32)),
    );
    return `${id} ${digest}`;
  };
  const known = "c5bfdb8b6a2bc089477c bed51ca351d110b11fee5485";
  expect(describe({ env: { A: "1", B: "2" } })).toBe(known);
  expect(describe({ env: { B: "2", A: "1" }, addedLater: "" }, [{}])).toBe(known);
  expect(describe({ env: { A: "1", B: "" } })).not.toBe(known);
});

test("gives a rollout the digest that the first release gave it", () => {
  const policies = codecOf("JobPolicy");
  const policy = policies.decode(policies.encode({ rollout: { batch: 2 } }));
  const request = {
    requestId: "r",
    target: "*",
    members: [],
    policy,
    invocation: { function: "f", args: [], kwargs: null },
  };
  const cipher = new PayloadCipher(Buffer.alloc(32));
  const asReleased = { target: "*", function: "f", rollout: { batch: 2, size: "batch", maxFailures: 0 } };
  expect(describeJob(request, { uid: "u" }, cipher).digest).toBe(cipher.digest(asReleased));
});
