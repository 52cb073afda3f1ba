import { quote } from "@muster/base";
import { fromMs, invalid, limits, MusterError, type SlotInit, toMs } from "@muster/protocol";
import { type Call, expectCaller, type Handlers } from "@muster/runtime";
import { nextSlots, timingOf } from "@muster/schedule";
import type { Dependencies } from "../dependencies.ts";
import type { TokenCaller } from "../peers.ts";
import { isVisible, ownerOf, requireMayChange } from "./access.ts";
import { addSchedule } from "./add-schedule.ts";
import { toScheduleMessage, toSlotMessage } from "./messages.ts";
import type { ScheduleRecord } from "./record.ts";
import { ScheduleDraft } from "./schedule-draft.ts";
import { noSuchSchedule, type StoredSchedule } from "./schedule-store.ts";
import { writeSchedule } from "./write.ts";

const defaultPageSize = 50;
const triggerWaitMs = 10_000;

export function scheduleHandlers(deps: Dependencies) {
  const { schedules, clock, wakeups } = deps;

  async function find(name: string, caller: TokenCaller, count?: number, before?: string): Promise<StoredSchedule> {
    const stored = await schedules.get(name, count, before);
    if (!stored || !isVisible(stored.record, caller)) throw noSuchSchedule(name);
    return stored;
  }

  async function change<Answer>(name: string, call: Call, edit: (draft: ScheduleDraft, caller: TokenCaller) => Answer) {
    const caller = expectCaller(call.caller, "token");
    for (;;) {
      call.signal.throwIfAborted();
      const { revision, record } = await find(name, caller);
      requireMayChange(record, caller);
      const draft = new ScheduleDraft(record, clock.wall);
      const answer = edit(draft, caller);
      if (await writeSchedule(deps, revision, draft)) return answer;
    }
  }

  const update = (
    name: string,
    call: Call,
    fields: (record: ScheduleRecord, caller: TokenCaller) => Partial<ScheduleRecord>,
  ) =>
    change(name, call, (draft, caller) => {
      draft.record = { ...draft.record, ...fields(draft.record, caller) };
      return {};
    });

  /** Waits for the slot's entry, unless the slot is queued. */
  async function entryOf(name: string, at: number, { caller, signal }: Call): Promise<SlotInit> {
    const subscription = wakeups.subscribe(`schedule:${name}`, signal);
    for (const deadline = performance.now() + triggerWaitMs; ; ) {
      const { record, entries } = await find(name, expectCaller(caller, "token"), 1, String(at + 1));
      if (entries[0]?.at === at) return toSlotMessage(entries[0]);
      const isQueued = record.open.some((slot) => slot.at === at && slot.state === "queued");
      if (isQueued || performance.now() >= deadline) return { at: fromMs(at) };
      await subscription.wait(signal, deadline - performance.now());
    }
  }

  return {
    async AddSchedule({ spec }, call) {
      if (!spec) throw invalid("the request has no schedule");
      const { record, replaced } = await addSchedule(deps, spec, call);
      return { schedule: toScheduleMessage(record, expectCaller(call.caller, "token")), replaced };
    },

    async ListSchedules(request, { caller }) {
      const reader = expectCaller(caller, "token");
      const { records, nextPageToken } = await schedules.list(request);
      const visible = records.filter((record) => isVisible(record, reader));
      return { schedules: visible.map((record) => toScheduleMessage(record, reader)), nextPageToken };
    },

    async GetSchedule({ name, pageSize, pageToken }, { caller }) {
      const reader = expectCaller(caller, "token");
      if (!/^\d{0,15}$/.test(pageToken)) throw invalid(`${quote(pageToken)} is not the token of a page`);
      const count = Math.min(pageSize || defaultPageSize, limits.pageSize);
      const { record, entries } = await find(name, reader, count + 1, pageToken);
      const page = entries.slice(0, count);
      const nextPageToken = entries.length > count ? String(page.at(-1)?.at) : "";
      return { schedule: toScheduleMessage(record, reader), slots: page.map(toSlotMessage), nextPageToken };
    },

    PauseSchedule: ({ name }, call) => update(name, call, ({ paused }) => ({ paused: paused ?? "paused" })),

    ResumeSchedule: ({ name }, call) =>
      update(name, call, (record) => {
        refuseOrphaned(record);
        return { paused: undefined };
      }),

    AdoptSchedule: ({ name }, call) =>
      update(name, call, ({ paused, owner }, caller) => ({
        // It gains no rights by this, and a scope lets it use only the files that its maker's uid has uploaded.
        owner: owner.scope ? { ...owner, name: caller.name } : ownerOf(caller),
        meshOwned: true,
        paused: paused === "orphaned" ? undefined : paused,
      })),

    async TriggerSchedule({ name }, call) {
      const at = await change(name, call, (draft, caller) => {
        refuseOrphaned(draft.record);
        return draft.trigger(caller);
      });
      return { slot: await entryOf(name, at, call) };
    },

    async RemoveSchedule({ name }, call) {
      const caller = expectCaller(call.caller, "token");
      for (;;) {
        call.signal.throwIfAborted();
        const stored = await find(name, caller);
        requireMayChange(stored.record, caller);
        if (await schedules.remove(stored)) return {};
      }
    },

    async PreviewSlots({ timing, after: given, count }) {
      const after = toMs(given) ?? clock.wall;
      return { times: nextSlots(timingOf(timing, after), after, count || 3).flatMap((at) => fromMs(at) ?? []) };
    },
  } satisfies Partial<Handlers<"AutomationService">>;
}

function refuseOrphaned({ paused, name, owner }: ScheduleRecord): void {
  if (paused !== "orphaned") return;
  const advice = `an administrator can take it over with \`muster schedule adopt ${name}\``;
  throw new MusterError(
    "FAILED_PRECONDITION",
    `the access of ${owner.name}, who made the schedule, has ended: ${advice}`,
  );
}
