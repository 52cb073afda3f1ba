import { notOptions as _, guarded } from "@muster/protocol";
import * as explaining from "./explain.ts";
import * as history from "./history.ts";
import * as registering from "./on.ts";
import * as running from "./reactor.ts";

export type { Difference } from "./diff.ts";
export { PermanentError, TemporaryError } from "./errors.ts";
export type { Explanation } from "./explain.ts";
export { absent, type Filters, type Matcher, present } from "./filters.ts";
export type { Bodies, EventContext, HandlerContext, HandlerOptions, Logger, Resource } from "./handler.ts";
export type { HistoryEntry } from "./history.ts";
export { on } from "./on.ts";
export type { ReactorOptions } from "./reactor.ts";
export { Registry } from "./registry.ts";

export const explain = guarded(explaining.explain, [_, _, _]);
export const readHistory = guarded(history.readHistory, [_, _, _, _]);
export const getDefaultRegistry = guarded(registering.getDefaultRegistry, []);
export const setDefaultRegistry = guarded(registering.setDefaultRegistry, [_]);
export const runReactor = guarded(running.runReactor, [
  { mesh: true, name: true, logger: true, signal: true, registry: true, concurrency: true },
]);
