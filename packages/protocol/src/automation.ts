/** Where an execution stands. ExecutionState in execution.proto explains each. */
export const executionStates = [
  "awaiting_approval",
  "running",
  "paused",
  "succeeded",
  "failed",
  "cancelled",
  "rejected",
  "expired",
] as const;

export type ExecutionStateWord = (typeof executionStates)[number];

export function isFinalState(state: ExecutionStateWord): boolean {
  return !["awaiting_approval", "running", "paused"].includes(state);
}

export const overlapRules = ["skip", "queue", "allow"] as const;

/** What a notification can be told of. */
export const notificationTopics = ["failed", "recovered", "approval", "missed", "offline"] as const;
export type NotificationTopic = (typeof notificationTopics)[number];

export const notificationFormats = ["json", "slack"] as const;
export type NotificationFormat = (typeof notificationFormats)[number];
