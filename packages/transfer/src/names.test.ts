import fc from "fast-check";
import { expect, test } from "vitest";
import { toBytes, toName } from "./names.ts";

test("spells any bytes so that they come back the same, through JSON too", () => {
  const bytes = fc.array(
    fc.oneof(fc.uint8Array({ maxLength: 4 }), fc.string({ unit: "binary" })).map((part) => Buffer.from(part)),
  );
  const property = fc.property(
    bytes.map((parts) => Buffer.concat(parts)),
    (name) => toBytes(JSON.parse(JSON.stringify(toName(name)))).equals(name),
  );
  fc.assert(property, { seed: 11, numRuns: 500 });
  expect(toName(Buffer.from([0x61, 0xff, 0xc3, 0xa9]))).toBe("a\udcffé");
  expect(toBytes("\udc2e\udc2e\udc2f").includes("/")).toBe(false);
});
