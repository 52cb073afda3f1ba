import { type Apis, failAsTooOld } from "@muster/protocol";
import type { Connection } from "../connection.ts";

type Rpcs = Apis["AutomationService"];
type UnaryRpc = { [Rpc in keyof Rpcs]: Rpcs[Rpc]["kind"] extends "one-one" ? Rpc : never }[keyof Rpcs];

export const tooOld = failAsTooOld("runbooks, schedules and notifications");

/** Makes a call of the automation service that is safe to repeat. */
export function askAutomation<Rpc extends UnaryRpc>(
  connection: Connection,
  rpc: Rpc,
  request: Rpcs[Rpc]["requestInit"],
): Promise<Rpcs[Rpc]["response"]> {
  const method = connection.automation[rpc] as (request: unknown, options: unknown) => Promise<Rpcs[Rpc]["response"]>;
  return connection.repeat((options) => method(request, options)).catch(tooOld);
}
