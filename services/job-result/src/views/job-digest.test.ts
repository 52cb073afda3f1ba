import { codecOf } from "@muster/protocol";
import { expect, test } from "vitest";
import { JobDigest } from "./job-digest.ts";

function digestOf(...pages: [agent: string, event: object, text?: string][][]): JobDigest {
  const digest = new JobDigest("cmd.run");
  let count = 0;
  for (const page of pages) {
    const events = page.map(([agent, event, text]) => ({
      cursor: `${++count}-0`,
      event: { agent, uid: agent, ...event },
      payload: text === undefined ? undefined : Buffer.from(text),
    }));
    digest.addPage(events, `${count}-0`);
  }
  return digest;
}

const at = (offset: number) => ({ type: "stdout", offset });
const succeeded = { type: "result", status: "succeeded", exitCode: 0 };

test("a run that was lost, or whose events were stored twice, ends in the same group as any other", () => {
  const { runs } = digestOf([
    ["plain", at(0), "one two"],
    ["plain", succeeded],
    ["lost", at(0), "one"],
    ["lost", { type: "result", status: "lost", reason: "silent" }],
    ["lost", at(3), " two"],
    ["lost", succeeded],
    ["twice", at(0), "one"],
    ["twice", at(0), "one two"],
    ["twice", succeeded],
    ["twice", at(0), "one two"],
    ["twice", succeeded],
  ]);
  expect([...new Set([...runs.values()].map(({ shared }) => shared))]).toMatchObject([{ text: { stdout: "one two" } }]);
});

test("holds a bounded amount of a job whose runs all write something else", () => {
  const pages = Array.from({ length: 300 }, (_, i) => [
    [`m${i}`, at(0), String(i).padEnd(256 * 1024)],
    [`m${i}`, succeeded],
  ]);
  const digest = digestOf(...pages);
  expect(digest.heldBytes).toBeLessThan(34 * 2 ** 20);
  expect(digest.runs.get("m299")?.shared).toMatchObject({
    isCut: true,
    text: { stdout: expect.stringMatching(/^299/) },
  });
});

test("notes where a run's events are, so that the pages between them need not be read", () => {
  const others = Array.from({ length: 20 }, (_, i) => [["other", at(i), "x"]]);
  const { runs } = digestOf([["own", at(0), "a"]], ...others, [["own", succeeded]]);
  expect(runs.get("own")?.spans).toMatchObject([
    { from: "0-0", to: "1-0" },
    { from: "21-0", to: "22-0" },
  ]);
});

test("does not indent a value that indenting would make hundreds of times larger", () => {
  const valueJson = `${"[".repeat(200)}${"1,".repeat(2000)}1${"]".repeat(200)}`;
  const digest = new JobDigest("test.echo");
  const payload = codecOf("Outcome").encode({ valueJson });
  digest.addPage([{ cursor: "1-0", event: { agent: "a", ...succeeded }, payload }], "1-0");
  expect(digest.runs.get("a")?.shared?.text.value).toBe(valueJson);
});
