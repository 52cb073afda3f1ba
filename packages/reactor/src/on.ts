import { invalid } from "@muster/protocol";
import type {
  Bodies,
  Body,
  EventContext,
  Handler,
  HandlerContext,
  HandlerOptions,
  Registration,
  Resource,
} from "./handler.ts";
import { Registry } from "./registry.ts";

let defaultRegistry = new Registry();

export function getDefaultRegistry(): Registry {
  return defaultRegistry;
}

export function setDefaultRegistry(registry: Registry): void {
  defaultRegistry = registry;
}

type Options<Of extends Resource> = HandlerOptions<Bodies[Of]> & {
  /** Default: the result of `getDefaultRegistry()`. */
  readonly registry?: Registry;
};

type Register = <Of extends Resource>(
  resource: Of,
  ...given: Registration<Options<Of>, HandlerContext<Bodies[Of]>>
) => void;

interface On extends Readonly<Record<"create" | "update" | "delete" | "resume", Register>> {
  field<Of extends Resource>(
    resource: Of,
    field: string | readonly string[],
    ...given: Registration<Omit<Options<Of>, "field">, HandlerContext<Bodies[Of], unknown>>
  ): void;
  event<Of extends Resource>(
    resource: Of,
    ...given: Registration<Omit<Options<Of>, "retries" | "backoffMs">, EventContext<Bodies[Of]>>
  ): void;
}

/** Splits the arguments of `on.*` and of `sub` into the options and the function. */
export function splitRegistration(given: readonly unknown[]): [HandlerOptions<Body>, Handler["run"]] {
  if (given.length > 2) throw invalid("a handler's options come before its function, and nothing after it");
  return (given.length === 1 ? [{}, given[0]] : [given[0] ?? {}, given[1]]) as [HandlerOptions<Body>, Handler["run"]];
}

function register(cause: Handler["cause"], resource: Resource, given: readonly unknown[], more: object = {}): void {
  const [all, run] = splitRegistration(given);
  const { registry = defaultRegistry, ...options } = all as HandlerOptions<Body> & { registry?: Registry };
  const repeated = Object.keys(more).find((key) => key in options);
  if (repeated) throw invalid(`a ${cause} handler has no option "${repeated}"`);
  registry.add(resource, cause, { ...options, ...more }, run);
}

export const on: On = {
  create: (resource, ...given) => register("create", resource, given),
  update: (resource, ...given) => register("update", resource, given),
  delete: (resource, ...given) => register("delete", resource, given),
  resume: (resource, ...given) => register("resume", resource, given),
  event: (resource, ...given) => register("event", resource, given),
  field: (resource, field, ...given) => register("field", resource, given, { field }),
};
