import type { JsonObject } from "@muster/base";
import { Survey } from "../facts/survey.ts";
import { connect } from "./connect.ts";
import { contextMachine } from "./context-machine.ts";
import { type Description, describe } from "./description.ts";
import type { Hop } from "./hop.ts";
import { startLocalProcess } from "./local-process.ts";
import { startRelayedProcess } from "./relayed-process.ts";
import { accountFingerprint } from "./reuse.ts";
import type { ContextConnection } from "./wire/connection.ts";
import { unlessAborted } from "./wire/waiting.ts";

/** A Python program at the end of some hops, ready for requests. */
export interface Context {
  readonly connection: ContextConnection;
  /** The value when the context opened. See reuse.ts. */
  readonly accountFingerprint: string;
  description: Description;
  /** Absent if the context is only another user, or the agent's own machine: those are no members. */
  readonly survey: Survey | undefined;
  /** For another user of a named context: that named context. */
  readonly owner: Context | undefined;
}

/** The facts whose changes the mesh logs. */
export function steadyFactsOf({ description, survey }: Context): JsonObject {
  return { ...description.facts, ...survey?.steady };
}

/** Opens a context by one hop: from the context `from`, or else from the agent. */
export async function openContext(hop: Hop, from: Context | undefined, signal: AbortSignal): Promise<Context> {
  const origin = from
    ? {
        start: (argv: readonly string[]) => startRelayedProcess(from.connection, argv),
        python: from.description.python,
      }
    : { start: startLocalProcess };
  const connection = await connect(hop, origin, signal);
  const isMember = hop.method !== "user" && hop.method !== "self";
  const survey = isMember ? new Survey(contextMachine(connection)) : undefined;
  try {
    const [fingerprint, description] = await unlessAborted(
      Promise.all([accountFingerprint(hop, connection, from?.description), describe(connection), survey?.refresh()]),
      signal,
    );
    return { connection, accountFingerprint: fingerprint, description, survey, owner: isMember ? undefined : from };
  } catch (error) {
    connection.close("it could not be opened");
    throw error;
  }
}
