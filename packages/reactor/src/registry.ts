import { isDeepStrictEqual } from "node:util";
import { isJsonObject, quote } from "@muster/base";
import { checkOptions, invalid, limits } from "@muster/protocol";
import { valueAt } from "./diff.ts";
import { checkFilters, type FilterRejection, pathOf, type Revision } from "./filters.ts";
import type { Body, Cause, Handler, HandlerOptions, Resource } from "./handler.ts";

export const resources: readonly Resource[] = ["agent", "job"];

const optionNames = ["id", "labels", "annotations", "field", "value", "when", "timeoutMs", "retries", "backoffMs"];

export interface SelectedHandler {
  readonly handler: Handler;
  readonly cause: Cause;
}

/** Holds handlers, in the order in which they were registered. It does no I/O. */
export class Registry {
  readonly #handlers: Handler[] = [];
  readonly #prefix: string;

  /** `parentId` is given for a registry of sub-handlers, whose ids begin with their parent's. */
  constructor(parentId?: string) {
    if (typeof parentId !== "string") checkOptions("Registry", parentId, {});
    this.#prefix = parentId === undefined ? "" : `${parentId}/`;
  }

  add(resource: Resource, cause: Handler["cause"], options: HandlerOptions<Body>, run: Handler["run"]): void {
    if (!resources.includes(resource))
      throw invalid(`there is no resource ${quote(String(resource))}: use "agent" or "job"`);
    if (typeof run !== "function") throw invalid(`the ${cause} handler of ${resource} is not a function`);
    const name = options.id ?? run.name;
    if (!name)
      throw invalid(`a ${cause} handler of ${resource} has no name: give it an id, under which to store its progress`);
    checkHandlerOptions(name, options);
    if (cause === "event" && (options.retries ?? options.backoffMs) !== undefined)
      throw invalid(`the event handler ${quote(name)} is never tried again, so it takes no retries or backoffMs`);
    const field = pathOf(options.field)?.map((key) => key.replaceAll(".", "\\."));
    const id = this.#prefix + (field ? `${name}/${field.join(".")}` : name);
    if (this.#handlers.some((other) => other.id === id && other.run !== run)) {
      throw invalid(`two different handlers have the id ${quote(id)}: give one of them another`);
    }
    this.#handlers.push({ id, resource, cause, options, run });
  }

  /** The resources that have handlers, and so are watched. */
  get resources(): Resource[] {
    return resources.filter((resource) => this.handlersOf(resource).length > 0);
  }

  handlersOf(resource: Resource): Handler[] {
    return this.#handlers.filter((handler) => handler.resource === resource);
  }

  /** The handlers to call, in order, for a change that has these causes. */
  choose(
    resource: Resource,
    causes: readonly Cause[],
    revision: Revision<Body>,
    onFilterError: (handler: Handler, reason: string) => void = () => {},
  ): SelectedHandler[] {
    const chosen: SelectedHandler[] = [];
    for (const handler of this.handlersOf(resource)) {
      const cause = causes.find((each) => handlesCause(handler, each, revision));
      if (cause === undefined || chosen.some((earlier) => isDuplicate(handler, earlier.handler))) continue;
      const rejection = rejectionOf(handler, revision);
      if (rejection?.threw) onFilterError(handler, rejection.reason);
      if (!rejection) chosen.push({ handler, cause });
    }
    return chosen;
  }
}

export function rejectionOf({ cause, options }: Handler, revision: Revision<Body>): FilterRejection | undefined {
  return checkFilters(options, revision, cause !== "update" && cause !== "field");
}

/** A `field` handler also fires on creation, since the field has then changed from absent. */
function handlesCause({ cause: wanted, options }: Handler, cause: Cause, revision: Revision<Body>): boolean {
  const path = pathOf(options.field) ?? [];
  const changed = (): boolean => !isDeepStrictEqual(valueAt(revision.old, path), valueAt(revision.new, path));
  if (wanted === "field") return (cause === "create" || cause === "update") && changed();
  return wanted === cause && (cause !== "update" || changed());
}

function isDuplicate(handler: Handler, earlier: Handler): boolean {
  const sameField = isDeepStrictEqual(pathOf(handler.options.field), pathOf(earlier.options.field));
  return handler.id === earlier.id || (handler.run === earlier.run && handler.cause !== earlier.cause && sameField);
}

/** A misspelt or malformed filter would otherwise let everything through, or nothing. */
function checkHandlerOptions(name: unknown, options: HandlerOptions<Body>): void {
  const optionError = (problem: string): Error => invalid(`the handler ${quote(String(name))} ${problem}`);
  const { labels, annotations, field, value, when, timeoutMs = 1, retries = 0, backoffMs = 0 } = options;
  if (typeof name !== "string" || name.length > limits.nameLength) throw optionError("needs a short text as its id");
  const unknownOption = Object.keys(options).find((key) => !optionNames.includes(key));
  if (unknownOption !== undefined)
    throw optionError(`has the option ${quote(unknownOption)}, and there are only ${optionNames.join(", ")}`);
  for (const [kind, filter = {}] of Object.entries({ labels, annotations })) {
    const isMatcher = (each: unknown): boolean => ["string", "symbol", "function"].includes(typeof each);
    if (!isJsonObject(filter) || !Object.values(filter).every(isMatcher)) {
      throw optionError(`needs its ${kind} as an object whose values are text, present, absent or a predicate`);
    }
  }
  const path = pathOf(field);
  const isPath = Array.isArray(path) && path.length > 0 && path.every((key) => typeof key === "string" && key !== "");
  if ("field" in options && !isPath) throw optionError('needs its field as a path, such as "labels.tier"');
  if (value !== undefined && !isPath) throw optionError("has a value, and no field that is to have it");
  if (when !== undefined && typeof when !== "function") throw optionError("needs a function as its `when`");
  const isCount = (number: unknown): boolean => typeof number === "number" && number >= 0;
  if (![timeoutMs, retries, backoffMs].every(isCount) || timeoutMs === 0 || timeoutMs > limits.durationMs) {
    throw optionError("needs numbers as its timeoutMs (above 0, at most 24 days), retries and backoffMs");
  }
}
