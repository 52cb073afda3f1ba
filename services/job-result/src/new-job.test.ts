import { expect, test } from "vitest";
import { batchSizeOf, describeJob } from "./new-job.ts";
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
      request,
      { function: "f", args: [], kwargs: null, ...invocation },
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
