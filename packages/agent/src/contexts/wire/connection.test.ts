import { PassThrough } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { ContextFiles } from "../context-files.ts";
import { describe } from "../description.ts";
import { ContextConnection } from "./connection.ts";
import { ContextLost } from "./errors.ts";
import { encodeFrame, FrameDecoder, Kind } from "./frames.ts";

/** A connection to a context that never reads, and answers the first request as the test tells it to. */
function scripted() {
  const output = new PassThrough();
  const forever = new Promise<never>(() => {});
  const hopProcess = { output: output[Symbol.asyncIterator](), exit: forever, write: () => forever, close() {} };
  const connection = new ContextConnection("test", hopProcess, Buffer.alloc(0));
  onTestFinished(() => void connection.close("the test is over"));
  const stop = new AbortController();
  return {
    connection,
    stop,
    output,
    files: new ContextFiles(connection, (path) => path, stop.signal),
    say(kind: number, what: unknown): void {
      const payload = Buffer.isBuffer(what) ? what : Buffer.from(JSON.stringify(what));
      output.write(encodeFrame({ kind, streamId: 1, payload }));
    },
  };
}

test("decodes frames however they are cut", () => {
  const frames = ["one", "", "three"].map((text, i) => ({ kind: Kind.data, streamId: i, payload: Buffer.from(text) }));
  const bytes = Buffer.concat(frames.map(encodeFrame));
  for (let cut = 0; cut <= bytes.length; cut++) {
    const decoder = new FrameDecoder();
    expect([...decoder.decode(bytes.subarray(0, cut)), ...decoder.decode(bytes.subarray(cut))]).toEqual(frames);
  }
});

const frame = (kind: number, text: string, streamId = 1) => encodeFrame({ kind, streamId, payload: Buffer.from(text) });

test.each([
  ["a frame that is too large", Buffer.alloc(9, 0xff)],
  ["a frame of an unknown kind", frame(99, "")],
  ["an answer to nothing", frame(Kind.result, "{}", 7)],
  ["an answer that makes no sense", frame(Kind.result, "[")],
  ["more data than it was asked for", Buffer.concat(Array(3000).fill(frame(Kind.data, "")))],
])("ends the connection when the far side sends %s", async (what, bytes) => {
  const { files, output } = scripted();
  output.write(bytes);
  await expect(files.stat("/f")).rejects.toEqual(new ContextLost(`lost the context (test): the far side sent ${what}`));
});

test.each(["..", ".", "", "a/b", "a\0", 7])("refuses %j as a name in a folder", async (name) => {
  const { files, say } = scripted();
  say(Kind.data, ["fine", name]);
  await expect(files.list("/d")).rejects.toThrow("cannot list /d: the far side sent an answer that makes no sense");
});

test("refuses a listing with no end", async () => {
  const { files, say } = scripted();
  const timer = setInterval(() => say(Kind.data, Array(50_000).fill("a")), 1);
  onTestFinished(() => clearInterval(timer));
  await expect(files.list("/d")).rejects.toThrow("it holds too many names");
});

test.each([{}, [], "x", { type: "file", size: -1, mode: 0, uid: 0, gid: 0, modifiedMs: 0 }])(
  "refuses %j as a file's details and as facts",
  async (value) => {
    const [one, other] = [scripted(), scripted()];
    for (const { say } of [one, other]) say(Kind.result, { value });
    await Promise.all(
      [one.files.stat("/f"), describe(other.connection)].map((asked) => expect(asked).rejects.toThrow("no sense")),
    );
  },
);

test("credit alone does not make it buffer a file, and a stop that is never confirmed ends the connection", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { files, say, stop } = scripted();
  let taken = 0;
  function* blocks(): Generator<Buffer> {
    for (; taken < 100; taken++) yield Buffer.alloc(1024 * 1024);
  }
  say(Kind.credit, Buffer.alloc(4, 0xff));
  const failed = expect(files.write("/f", blocks())).rejects.toThrow("it did not confirm that it had stopped");
  for (let turn = 0; turn < 50; turn++) await new Promise(setImmediate);
  expect(taken).toBe(0);
  stop.abort();
  vi.advanceTimersByTime(35_000);
  await failed;
});
