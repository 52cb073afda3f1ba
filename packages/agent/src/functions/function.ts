import type { Json, JsonObject } from "@muster/base";
import type { Module, Release, StandardInput } from "@muster/protocol";
import type { FileClient } from "@muster/transfer";
import type { Exit } from "../command/exit.ts";
import type { Host } from "../host/host.ts";
import type { Bundles } from "../modules/bundle-cache.ts";
import type { UpgradeRequest } from "../upgrade/upgrades.ts";
import type { Arguments, Parameters } from "./parameters.ts";

/** What a function may use. */
export interface FunctionContext {
  readonly host: Host;
  /** The member's facts. `refresh` collects them again, and gives them to the mesh. */
  readonly facts: { readonly values: JsonObject; refresh(): Promise<void> };
  readonly functions: readonly MusterFunction[];
  /** `catalogue`, `releases`, `check`, `diff` and `stdin` are those of the job's Invocation. */
  readonly catalogue: readonly Module[];
  readonly releases: readonly Release[];
  readonly check: boolean;
  readonly diff: boolean;
  readonly stdin: StandardInput | null;
  /** Whether the member is a context, and so perhaps another machine. */
  readonly onContext: boolean;
  /** The agent's own folder, unless the member is a context. */
  readonly agentDir: string | undefined;
  readonly bundles: Bundles;
  /** The file service, with the job's grant. */
  fileClient(): FileClient;
  /** The member's other runs that are under way. */
  otherRuns(): Json[];
  /** Closes the connection to the member, which must be a context. Returns whether a connection was open. */
  resetContext(): boolean;
  /** Makes the member's later runs log in again. Runs that are under way are not affected. */
  renewContexts(): Promise<void>;
  /** See Upgrades.begin. */
  upgrade(request: UpgradeRequest): Promise<JsonObject>;
  /** The token with which an agent takes the place of the member, which must be a context, and the id to join as. */
  requestJoinToken(): Promise<{ readonly secret: string; readonly member: string }>;
}

/** A function returns a value, or the exit of the program that it ran. To fail, it throws. */
export type Returned = { readonly value: Json } | { readonly exit: Exit };

/** Asks that a run reach its user the way ssh would: with a login, and then perhaps with sudo. */
export interface Login {
  /** The user who logs in, and then becomes the job's user with sudo. An empty name is the member's own user. */
  readonly sudoFrom?: string | undefined;
}

export interface MusterFunction<Declared extends Parameters = Parameters> {
  readonly name: string;
  /** One sentence. */
  readonly summary: string;
  /** Declared in the order of the positional arguments. */
  readonly parameters: Declared;
  /** If set, a run on a context calls the function on the context's gateway, and does not open the context. */
  readonly onGateway?: true;
  /** Promises that the function does not use its `host`, and returns at once. Its run then needs no folder. */
  readonly isBrief?: true;
  /** Promises that the function changes nothing under `check`. A job with `check` can call only such functions. */
  readonly honoursCheck?: boolean;
  /** Returns a Login if this call must reach its user the way ssh would. */
  loginOf?(args: NoInfer<Arguments<Declared>>): Login | undefined;
  run(args: Arguments<Declared>, context: FunctionContext): Promise<Returned>;
}

/** Declares a function. The types of `run`'s arguments are inferred from `parameters`. */
export function defineFunction<const Declared extends Parameters>(
  definition: MusterFunction<Declared>,
): MusterFunction {
  return definition as MusterFunction;
}
