import type { Metrics } from "@muster/telemetry";
import type { NotificationStore } from "./notifications/notification-store.ts";
import type { WorkStore } from "./work/work-store.ts";

/** Counts what this replica does. */
export interface Observer {
  executionEnded(state: string): void;
  slotEntered(outcome: string, delayMs: number | undefined): void;
  messageSent(outcome: string): void;
}

export function observe(metrics: Metrics, work: WorkStore, notifications: NotificationStore): Observer {
  const executions = metrics.counter("muster_executions_total", "Executions that have ended.", ["state"]);
  const slots = metrics.counter("muster_slots_total", "Entries in the ledgers of schedules.", ["outcome"]);
  // A rule sees an increase only in a series that was there before.
  for (const outcome of ["started", "skipped", "missed"]) slots.inc({ outcome }, 0);
  const delay = metrics.histogram(
    "muster_slot_delay_seconds",
    "How long after it was due a slot started.",
    [],
    [0.05, 0.25, 1, 5, 30, 300],
  );
  const messages = metrics.counter("muster_messages_total", "Attempts to send a notification's message.", ["outcome"]);
  metrics.gauge(
    "muster_executions_open",
    "Executions that have not ended.",
    async () => (await work.counts()).executions,
  );
  metrics.gauge("muster_schedules", "Schedules.", async () => (await work.counts()).schedules);
  metrics.gauge("muster_notifications_failing", "Notifications whose last attempt failed.", async () => {
    return (await notifications.list()).filter(({ failures }) => failures > 0).length;
  });
  return {
    executionEnded: (state) => executions.inc({ state }),
    slotEntered(outcome, delayMs) {
      slots.inc({ outcome });
      if (delayMs !== undefined) delay.observe(delayMs / 1000);
    },
    messageSent: (outcome) => messages.inc({ outcome }),
  };
}
