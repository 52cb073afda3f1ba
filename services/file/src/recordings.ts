import { Readable } from "node:stream";
import { formatBytes, quote } from "@muster/base";
import { type AppendRecordingRequest, invalid, isTunnelId, limits, MusterError } from "@muster/protocol";
import type { Handlers } from "@muster/runtime";
import { plainJson } from "@muster/text";
import { sha256Of } from "@muster/transfer";
import type { Contents } from "./contents.ts";
import { readWhole } from "./read-whole.ts";
import type { Head, RecordingStore } from "./recording-store.ts";

/** Keeps each recording as parts, which in their order are one file of asciicast v2. */
export function recordingHandlers(contents: Contents, store: RecordingStore): Handlers<"RecordingService"> {
  return {
    async AppendRecording(request) {
      const { tunnelId: id, retentionMs } = request;
      if (!isTunnelId(id)) throw invalid(`${quote(id)} is not the whole id of a tunnel`);
      // While a tunnel is being resumed, its old home and its new one may both be adding to it.
      for (;;) {
        const { data, head } = nextPart(await store.headOf(id), request);
        if (data.length === 0) return { hasGap: head.hasGap };
        if (head.bytes > limits.recordingBytes) {
          throw new MusterError("OUT_OF_RANGE", `a recording may have ${formatBytes(limits.recordingBytes)}`);
        }
        const sha256 = sha256Of(data);
        await contents.recording(id).put(sha256, "publisher", Readable.from([data]));
        if (await store.append({ id, sha256, head, retentionMs })) return { hasGap: head.hasGap };
      }
    },

    async *FetchRecording({ tunnelId: id }) {
      const parts = await store.partsOf(id);
      if (parts === undefined) throw new MusterError("NOT_FOUND", `no recording of the tunnel ${quote(id)} is stored`);
      for (const sha256 of parts)
        yield { text: String(await readWhole(contents.recording(id), `recordings/${id}`, sha256)) };
    },
  };
}

/** The lines that a request adds to a recording, and the recording's head with them. */
function nextPart(before: Head | undefined, { header, events }: AppendRecordingRequest): { data: Buffer; head: Head } {
  let { offset = 0, atMs = 0, hasGap = false } = before ?? {};
  const lines: unknown[] = [];
  if (before === undefined) {
    const { terminal, startedAtMs = 0, title } = header ?? {};
    const { columns: width = 80, rows: height = 24 } = terminal?.size ?? {};
    const timestamp = Math.floor(startedAtMs / 1000);
    lines.push({ version: 2, width, height, timestamp, title, ...(terminal && { env: { TERM: terminal.type } }) });
  }
  for (const event of events) {
    if (event.code === "o" && event.endOffset <= offset) continue;
    atMs = Math.max(atMs, Math.round(event.atMs));
    if (event.offset > offset) lines.push([atMs / 1000, "m", "some output was not recorded"]);
    hasGap ||= event.offset > offset;
    offset = Math.max(offset, event.endOffset);
    lines.push([atMs / 1000, event.code, event.text]);
  }
  const data = Buffer.from(lines.map((line) => `${plainJson(line)}\n`).join(""));
  return {
    data,
    head: { parts: (before?.parts ?? 0) + 1, bytes: (before?.bytes ?? 0) + data.length, offset, atMs, hasGap },
  };
}
