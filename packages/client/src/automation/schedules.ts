import { quote } from "@muster/base";
import {
  notOptions as _,
  checkOptions,
  enumOfWord,
  fromMs,
  guardMethods,
  invalid,
  type JobSpecInit,
  MusterError,
  overlapRules,
} from "@muster/protocol";
import type { Connection } from "../connection.ts";
import { toIsoTime } from "../fields.ts";
import { prepareScript, Transfer } from "../files.ts";
import { listPages, type PageOptions } from "../paging.ts";
import { type RunOptions, runOptions, toSpec } from "../run-options.ts";
import { uploadInput } from "../standard-input.ts";
import { askAutomation, tooOld } from "./ask.ts";
import { callOptions, type RunbookCallOptions, toCall } from "./runbooks.ts";
import {
  checkMs,
  type Overlap,
  type Schedule,
  type Slot,
  type TimingOptions,
  timingOptions,
  toSchedule,
  toSlot,
  toTiming,
} from "./schedule.ts";

export interface ScheduledJob extends Omit<RunOptions, "requestId" | "traceparent" | "parent"> {
  readonly target: string;
  readonly function: string;
}

/** It has either a `job` or a `runbook`. */
export interface ScheduleOptions extends TimingOptions {
  /** What becomes of a slot while what an earlier one started is still going. Default: skip. */
  readonly overlap?: Overlap | undefined;
  /** How late a slot may still start, as after an outage. Default: a minute, and only the latest slot. */
  readonly catchUpMs?: number | undefined;
  /** Each slot starts up to this much later. */
  readonly jitterMs?: number | undefined;
  /** For notifications: count a change, or in a check what would be one, as a failure. */
  readonly failOnChange?: boolean | undefined;
  readonly job?: ScheduledJob | undefined;
  readonly runbook?: (RunbookCallOptions & { readonly name: string }) | undefined;
}

const { requestId: _id, traceparent: _trace, parent: _parent, ...scheduledOptions } = runOptions;

export class Schedules {
  readonly #connection: Connection;

  static {
    guardMethods(Schedules, {
      add: [
        _,
        {
          ...timingOptions,
          overlap: true,
          catchUpMs: true,
          jitterMs: true,
          failOnChange: true,
          job: true,
          runbook: true,
        },
      ],
      list: [],
      get: [_, { limit: true, page: true }],
      pause: [_],
      resume: [_],
      trigger: [_],
      adopt: [_],
      remove: [_],
      preview: [{ ...timingOptions, after: true, count: true }],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Stores a schedule, or replaces the one of that name and keeps its ledger. */
  async add(name: string, options: ScheduleOptions): Promise<Schedule> {
    const { overlap = "skip", catchUpMs, jitterMs, failOnChange, job, runbook } = options;
    if (!overlapRules.includes(overlap))
      throw invalid(`${quote(String(overlap))} is not one of ${overlapRules.join(", ")}`);
    if ((job === undefined) === (runbook === undefined)) throw invalid("a schedule needs either a job or a runbook");
    checkMs({ catchUpMs, jitterMs });
    checkOptions("job", job, { ...scheduledOptions, target: true, function: true });
    checkOptions("runbook", runbook, { ...callOptions, name: true });
    const spec = {
      name,
      timing: toTiming(options),
      overlap: enumOfWord("OVERLAP", overlap),
      catchUp: fromMs(catchUpMs),
      jitter: fromMs(jitterMs),
      failOnChange,
      ...(runbook ? { runbook: toCall(runbook.name, runbook) } : { job: job && (await this.#specOf(job)) }),
    };
    return toSchedule((await askAutomation(this.#connection, "AddSchedule", { spec })).schedule);
  }

  /** Sorted by name. */
  async list(): Promise<Schedule[]> {
    const { automation } = this.#connection;
    const pages = this.#connection.allPages((pageToken, call) => automation.ListSchedules({ pageToken }, call));
    return (await pages.catch(tooOld)).flatMap(({ schedules }) => schedules.map(toSchedule));
  }

  /** With a page of its ledger, newest first. `nextPage`, if there is more, is the `page` to ask for after it. */
  async get(name: string, options: PageOptions = {}): Promise<Schedule & { slots: Slot[]; nextPage?: string }> {
    let schedule: Schedule | undefined;
    const { items, next } = await listPages(this.#connection, options, 50, async (paging, call) => {
      const page = await this.#connection.automation.GetSchedule({ name, ...paging }, call).catch(tooOld);
      schedule = toSchedule(page.schedule);
      return { ...page, items: page.slots.map(toSlot) };
    });
    return { ...(schedule as Schedule), slots: items, ...(next && { nextPage: next }) };
  }

  /** Its slots are skipped until it is resumed. */
  async pause(name: string): Promise<void> {
    await askAutomation(this.#connection, "PauseSchedule", { name });
  }

  async resume(name: string): Promise<void> {
    await askAutomation(this.#connection, "ResumeSchedule", { name });
  }

  /** Adds a slot that is due now, and returns its entry. The overlap rule applies. */
  async trigger(name: string): Promise<Slot> {
    const { automation, options } = this.#connection;
    const { slot } = await automation.TriggerSchedule({ name }, options).catch(tooOld);
    if (slot === null) throw new MusterError("INTERNAL", "the mesh answered without the slot");
    return toSlot(slot);
  }

  /** Makes it the mesh's own, and resumes it if it had lost its owner. */
  async adopt(name: string): Promise<void> {
    await askAutomation(this.#connection, "AdoptSchedule", { name });
  }

  async remove(name: string): Promise<void> {
    await this.#connection.automation.RemoveSchedule({ name }, this.#connection.options).catch(tooOld);
  }

  /** When a timing would be due, as RFC 3339 times. Default: the next three. */
  async preview(options: TimingOptions & { readonly after?: Date | undefined; readonly count?: number | undefined }) {
    const request = { timing: toTiming(options), after: fromMs(options.after?.getTime()), count: options.count };
    return (await askAutomation(this.#connection, "PreviewSlots", request)).times.map((time) => toIsoTime(time) ?? "");
  }

  /** A script and standard input are uploaded now, and kept for as long as the schedule. */
  async #specOf({ target, function: name, ...given }: ScheduledJob): Promise<JobSpecInit> {
    const { options, settings } = this.#connection;
    const transfer = new Transfer(this.#connection, options.signal);
    const job =
      name === "cmd.script" && given.kwargs?.sha256 === undefined ? await prepareScript(transfer, given) : given;
    const secrecy = job.sensitive ? { token: settings.token, requestId: undefined } : undefined;
    const stdin =
      job.stdin === undefined ? undefined : await uploadInput(job.stdin, { ...transfer, ...options, secrecy });
    return toSpec(target, name, job, stdin);
  }
}
