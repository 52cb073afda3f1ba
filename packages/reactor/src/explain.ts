import { pathOf } from "./filters.ts";
import type { Bodies, Handler, Resource } from "./handler.ts";
import { type Registry, rejectionOf } from "./registry.ts";

export interface Explanation {
  readonly handler: string;
  readonly cause: Handler["cause"];
  readonly fires: boolean;
  /** When the handler would fire, or which filter stops it. */
  readonly reason: string;
}

/** Says whether each handler would fire for the object as it is now. This calls the filters, but no handler. */
export function explain<Of extends Resource>(registry: Registry, resource: Of, body: Bodies[Of]): Explanation[] {
  return registry.handlersOf(resource).map((handler) => {
    const { id, cause } = handler;
    const revision = { body, old: cause === "create" ? undefined : body, new: cause === "delete" ? undefined : body };
    const rejection = rejectionOf(handler, revision);
    return { handler: id, cause, fires: !rejection, reason: rejection?.reason ?? triggerOf(handler) };
  });
}

function triggerOf({ cause, options, resource }: Handler): string {
  const change = `when ${pathOf(options.field)?.join(".") ?? "it"} changes`;
  return {
    create: "when the reactor first sees it",
    update: change,
    field: change,
    delete: resource === "agent" ? "before it is removed" : "when it expires",
    resume: "when the reactor starts",
    event: "on each entry in the log of changes",
  }[cause];
}
