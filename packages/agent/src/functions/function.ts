import type { Json, JsonObject } from "@muster/base";
import type { Module } from "@muster/protocol";
import type { Depot } from "@muster/transfer";
import type { Host } from "../host/host.ts";
import type { Bundles } from "../modules/bundle-cache.ts";
import type { Login } from "../runs/route.ts";
import type { Exit } from "../supervisor/process-record.ts";
import type { Arguments, Parameters } from "./parameters.ts";

/** What a function may use. */
export interface FunctionContext {
  readonly host: Host;
  /** The member's facts. `refresh` collects them again, and gives them to the mesh. */
  readonly facts: { readonly values: JsonObject; refresh(): Promise<void> };
  readonly functions: readonly MusterFunction[];
  /** As in the invocation. */
  readonly catalogue: readonly Module[];
  readonly check: boolean;
  readonly diff: boolean;
  /** Whether the member is a context, and so perhaps another machine. */
  readonly onContext: boolean;
  readonly bundles: Bundles;
  /** The file service, with the job's grant. */
  depot(): Depot;
  /** The member's other runs that are under way. */
  otherRuns(): Json[];
  /** Closes the member's connection, if it is a context. Says whether one was open. */
  resetContext(): boolean;
  /** Has the member's later runs log in afresh. Those under way go on. */
  renewContexts(): Promise<void>;
}

/** A function ends with a value, or with the exit of the program that it ran. It throws to fail. */
export type Returned = { readonly value: Json } | { readonly exit: Exit };

export interface MusterFunction<Declared extends Parameters = Parameters> {
  readonly name: string;
  /** One sentence. */
  readonly summary: string;
  /** In the order in which they may be given without their names. */
  readonly parameters: Declared;
  /** Set if, for a context, it runs on the gateway and does not open the context. */
  readonly onGateway?: true;
  /** Set if it changes nothing when `check` is set. No other function is then called. */
  readonly honoursCheck?: boolean;
  /** Whether a call is to reach its user as it would over ssh. */
  loginOf?(args: NoInfer<Arguments<Declared>>): Login | undefined;
  run(args: Arguments<Declared>, context: FunctionContext): Promise<Returned>;
}

/** Declares a function, and gives its `run` arguments of the types that its parameters say. */
export function defineFunction<const Declared extends Parameters>(
  definition: MusterFunction<Declared>,
): MusterFunction {
  return definition as MusterFunction;
}
