import type { Json } from "@muster/protocol";
import type { Facts } from "../facts/facts.ts";
import type { Host } from "../host/host.ts";
import type { Exit } from "../supervisor/process-record.ts";
import type { Arguments, Parameters } from "./parameters.ts";

/** What a function may use. */
export interface FunctionContext {
  readonly host: Host;
  readonly facts: Facts;
  readonly functions: readonly MusterFunction[];
  /** Streams a content that the job was granted. */
  fetch(sha256: string): AsyncIterable<Buffer>;
  /** The agent's other runs that are under way. */
  otherRuns(): Json[];
}

/** A function ends with a value, or with the exit of the program that it ran. It throws to fail. */
export type Returned = { readonly value: Json } | { readonly exit: Exit };

export interface MusterFunction<Declared extends Parameters = Parameters> {
  readonly name: string;
  /** One sentence. */
  readonly summary: string;
  /** In the order in which they may be given without their names. */
  readonly parameters: Declared;
  run(args: Arguments<Declared>, context: FunctionContext): Promise<Returned>;
}

/** Declares a function, and gives its `run` arguments of the types that its parameters say. */
export function defineFunction<const Declared extends Parameters>(
  definition: MusterFunction<Declared>,
): MusterFunction {
  return definition as MusterFunction;
}
