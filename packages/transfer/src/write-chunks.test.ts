import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { writeChunks } from "./write-chunks.ts";

const chunks = [..."abcde"].map((letter) => Buffer.from(letter));

/** No real disk fails on demand. */
function diskThatFails(atSync?: number) {
  const steps: string[] = [];
  let syncs = 0;
  return {
    steps,
    writeFile: async (chunk: unknown) => void steps.push(String(chunk)),
    async datasync() {
      steps.push("sync");
      await setImmediate();
      if (++syncs === atSync) throw new Error("EIO");
      steps.push("synced");
    },
  };
}

test("goes on writing during a sync, but gets no more than a step ahead", async () => {
  const disk = diskThatFails();
  await writeChunks(disk, chunks, 2);
  expect(disk.steps.join(" ")).toBe("a b sync c d synced sync e synced");
});

test.each([1, 2])("fails if sync %i does", async (number) => {
  await expect(writeChunks(diskThatFails(number), chunks, 2)).rejects.toThrow("EIO");
});
