import { limits } from "@muster/protocol";
import { expect, test } from "vitest";
import { asAdmin } from "../support/callers.ts";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { bearer, post } from "../support/http.ts";

const mesh = sharedMesh({ agents: ["a"], web: true });

test("/v1/run holds only so much output for all callers, and refuses no more of them than it must", async () => {
  const gate = new Marker(mesh());
  const fill = `head -c ${limits.runOutputBytes} /dev/zero | tr "\\0" x`;
  const script = `${fill}; ${fill} >&2; ${gate.wait}`;
  // With one request id, they all watch one job.
  const request = { target: "a", function: "cmd.run", args: [script], requestId: "held" };
  const fitting = limits.webHeldOutputBytes / (2 * limits.runOutputBytes);
  const responses = await Promise.all(
    Array.from({ length: fitting + 1 }, () => post(mesh().webUrl, "/v1/run", request, bearer(asAdmin(mesh()).token))),
  );
  const endings = responses.map(async ({ body }) => {
    let ending = "";
    const reading = async () => {
      for await (const piece of body) ending = (ending + Buffer.from(piece.subarray(-1000))).slice(-1000);
    };
    return reading().then(
      () => "whole",
      () => ending,
    );
  });
  expect(JSON.parse(await Promise.race(endings))).toMatchObject({
    error: { code: "resource_exhausted", message: expect.stringMatching(/256 MiB/) },
  });
  gate.open();
  expect((await Promise.all(endings)).filter((ending) => ending === "whole")).toHaveLength(fitting);
});
