import { pathOf } from "./filters.ts";
import type { Bodies, Handler, Resource } from "./handler.ts";
import { obstacleOf, type Registry } from "./registry.ts";

export interface Explanation {
  readonly handler: string;
  readonly cause: Handler["cause"];
  readonly fires: boolean;
  /** On what it would fire, or which filter stops it. */
  readonly reason: string;
}

/** Says of each handler whether it would fire for the object as it is. Filters are called, and no handler is. */
export function explain<Of extends Resource>(registry: Registry, resource: Of, body: Bodies[Of]): Explanation[] {
  return registry.handlersOf(resource).map((handler) => {
    const { id, cause } = handler;
    const revision = { body, old: cause === "create" ? undefined : body, new: cause === "delete" ? undefined : body };
    const obstacle = obstacleOf(handler, revision);
    return { handler: id, cause, fires: !obstacle, reason: obstacle?.reason ?? occasionOf(handler) };
  });
}

function occasionOf({ cause, options, resource }: Handler): string {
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
