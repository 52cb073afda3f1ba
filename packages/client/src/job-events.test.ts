import { expect, test } from "vitest";
import { ResultAssembler } from "./job-events.ts";

test("drops what a mesh that lost its last writes says again", () => {
  const result = (status: string) => ({ result: { status: `RUN_STATUS_${status}`, startedAt: null } });
  const output = (offset: number, stdout: string) => ({ output: { offset, stdout } });
  const messages = [
    { started: {} },
    output(0, "ab"),
    result("LOST"),
    { started: {} },
    output(0, "a"),
    output(1, "bc"),
    result("LOST"),
    result("FAILED"),
    result("FAILED"),
  ];
  const assembler = new ResultAssembler();
  const events = messages.flatMap((message) => assembler.take({ agent: "m", ...message }, { id: "j" }) ?? []);
  expect(events).toMatchObject([
    { type: "started" },
    { data: Buffer.from("ab") },
    { result: { status: "lost", stdout: "ab" } },
    { data: Buffer.from("c") },
    { result: { status: "failed", stdout: "abc" } },
  ]);
});
