export type { Difference } from "./diff.ts";
export { PermanentError, TemporaryError } from "./errors.ts";
export { type Explanation, explain } from "./explain.ts";
export { absent, type Filters, type Matcher, present } from "./filters.ts";
export type { Bodies, EventContext, HandlerContext, HandlerOptions, Logger, Resource } from "./handler.ts";
export { type HistoryEntry, readHistory } from "./history.ts";
export { getDefaultRegistry, on, setDefaultRegistry } from "./on.ts";
export { type ReactorOptions, runReactor } from "./reactor.ts";
export { Registry } from "./registry.ts";
