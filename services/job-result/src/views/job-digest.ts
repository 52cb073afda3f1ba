import { createHash, type Hash, hash } from "node:crypto";
import type { Json } from "@muster/base";
import { codecOf, type RunResultInit } from "@muster/protocol";
import { diffLinesOf, plainText, readableJson, type Verdict, verdictOf } from "@muster/text";
import type { ReadEvent } from "../event-reader.ts";
import { toResultMessage } from "../events.ts";
import type { StoredResult } from "../stored.ts";
import { PlayTable } from "./play-table.ts";

/** A result that any number of runs may share. */
export interface SharedResult {
  readonly key: string;
  readonly result: RunResultInit;
  readonly changed: boolean;
  /** The beginning of each part, as plain text. */
  readonly text: Readonly<Record<"stdout" | "stderr" | "value", string>>;
  /** Whether `text` lacks the end of some part. */
  readonly isCut: boolean;
}

/** The events after `from`, up to `to`. */
export interface Span {
  readonly from: string;
  to: string;
  lastPage: number;
}

export interface DigestedRun {
  uid: string;
  /** Where its events are, so that reading one member does not read the whole job. */
  readonly spans: Span[];
  readonly streams: Partial<Record<"stdout" | "stderr", StreamDigest>>;
  shared?: SharedResult;
}

interface StreamDigest {
  readonly hash: Hash;
  bytes: number;
  readonly head: Buffer[];
  headBytes: number;
}

/** How much of each part is kept for previews and diffs: normally, and once the job has used up its share. */
const [headBytes, leastHeadBytes] = [256 * 1024, 128];
const jobHeadBytes = 32 * 1024 * 1024;
/** Reading this many pages of other members' events costs about as much as starting again further on. */
const maxGapPages = 8;
/** The time that a diff takes grows with the square of this. */
export const maxEdits = 300;
/** Estimates, for the cache. */
const bytesOf = { run: 700, span: 100, cell: 60 };

const outcomes = codecOf("Outcome");

/** What is kept of a job's events after one pass over them: hashes and beginnings, and never the whole output. */
export class JobDigest {
  /** By the member's id. A run is here from its first event. */
  readonly runs = new Map<string, DigestedRun>();
  readonly tasks = new PlayTable();
  /** That of the last event that was added. */
  cursor = "0-0";
  readonly #function: string;
  readonly #results = new Map<string, SharedResult>();
  #pages = 0;
  #spans = 0;
  #headBytes = 0;

  constructor(name: string) {
    this.#function = name;
  }

  get heldBytes(): number {
    const { run, span, cell } = bytesOf;
    return this.#headBytes + this.runs.size * run + this.#spans * span + this.tasks.cells * cell;
  }

  addPage(events: readonly ReadEvent[], cursor: string): void {
    this.#pages += Number(events.length > 0);
    for (const { event, payload, cursor: at } of events) {
      const run: DigestedRun = this.runs.get(event.agent) ?? { uid: "", spans: [], streams: {} };
      this.runs.set(event.agent, run);
      run.uid = event.uid ?? run.uid;
      this.#extendSpans(run, at);
      if (event.type === "task") this.tasks.add(event.agent, event);
      // A Redis that lost its last writes stores events again, so those after a run's end are repeats.
      else if (run.shared && run.shared.result.status !== "RUN_STATUS_LOST") continue;
      else if (event.type === "result") this.#addResult(run, event, payload);
      else if (event.type !== "started" && payload) this.#addOutput(run, event.type, event.offset, payload);
    }
    this.cursor = cursor;
  }

  #extendSpans({ spans }: DigestedRun, at: string): void {
    const last = spans.at(-1);
    if (last && this.#pages - last.lastPage <= maxGapPages) {
      [last.to, last.lastPage] = [at, this.#pages];
    } else {
      spans.push({ from: this.cursor, to: at, lastPage: this.#pages });
      this.#spans += 1;
    }
    this.cursor = at;
  }

  #addOutput({ streams }: DigestedRun, name: "stdout" | "stderr", offset: number, payload: Buffer): void {
    streams[name] ??= { hash: createHash("sha256"), bytes: 0, head: [], headBytes: 0 };
    const stream = streams[name];
    const data = payload.subarray(Math.max(0, stream.bytes - offset));
    const room = stream.headBytes === stream.bytes ? this.#room() - stream.headBytes : 0;
    stream.hash.update(data);
    stream.bytes += data.length;
    if (room <= 0) return;
    // A copy, since a slice would keep its whole page in memory.
    const kept = Buffer.from(data.subarray(0, room));
    stream.head.push(kept);
    stream.headBytes += kept.length;
    this.#headBytes += kept.length;
  }

  #addResult(run: DigestedRun, stored: StoredResult, payload: Buffer | undefined): void {
    const outcome = payload && outcomes.decode(payload);
    const value: Json | undefined = outcome?.valueJson ? JSON.parse(outcome.valueJson) : undefined;
    const verdict = verdictOf(this.#function, value, stored.status !== "succeeded");
    const ended = toResultMessage({ ...stored, startedAt: undefined, durationMs: undefined }, outcome?.error);
    const result = { ...ended, exitCode: verdict?.exitCode ?? ended.exitCode };
    const { stdout, stderr } = run.streams;
    const hashes = [stdout, stderr].map((stream) => stream?.hash.copy().digest("hex"));
    const alike = JSON.stringify([result, stored.changed, hashes, verdict ?? outcome?.valueJson]);
    const key = hash("sha256", alike).slice(0, 32);

    run.shared = this.#results.get(key);
    if (run.shared === undefined) {
      const [output = "", errors = ""] = [stdout, stderr].map((stream) => stream && String(Buffer.concat(stream.head)));
      const parts = verdict ? partsOfVerdict(verdict, output, errors) : [output, errors, valueTextOf(value)];
      const isCut = [stdout, stderr].some((stream) => stream && stream.headBytes < stream.bytes);
      run.shared = { key, result, changed: stored.changed ?? false, ...this.#keep(parts, isCut) };
      this.#results.set(key, run.shared);
    }
    // A lost run may yet send the rest of its output.
    if (stored.status === "lost") return;
    this.#headBytes -= (stdout?.headBytes ?? 0) + (stderr?.headBytes ?? 0);
    delete run.streams.stdout;
    delete run.streams.stderr;
  }

  #keep(parts: readonly string[], wasCut: boolean): Pick<SharedResult, "text" | "isCut"> {
    const room = this.#room();
    // Through a Buffer, since a slice of a string would keep all of that string in memory.
    const kept = parts.map((part) => part && Buffer.from(plainText(part.slice(0, room)).slice(0, room)).toString());
    const [stdout = "", stderr = "", value = ""] = kept;
    this.#headBytes += stdout.length + stderr.length + value.length;
    return { text: { stdout, stderr, value }, isCut: wasCut || parts.some(({ length }) => length > room) };
  }

  #room(): number {
    return this.#headBytes < jobHeadBytes ? headBytes : leastHeadBytes;
  }
}

function partsOfVerdict(
  { stdout, stderr, warnings, message, diff }: Verdict,
  output: string,
  errors: string,
): string[] {
  const isDrawn = diff === undefined || JSON.stringify(diff).length <= headBytes;
  const lines = isDrawn ? (diffLinesOf(diff, maxEdits) ?? []) : ["(no diff here: it is too large)"];
  const joined = (texts: readonly string[]): string => texts.filter(Boolean).join("\n");
  return [output + stdout, errors + joined([stderr, ...warnings]), joined([message, ...lines])];
}

function valueTextOf(value: Json | undefined): string {
  return value === undefined ? "" : typeof value === "string" ? value : readableJson(value);
}
