import { connect } from "./connect.ts";
import { type Description, describe } from "./description.ts";
import type { Hop } from "./hop.ts";
import { startLocalProcess } from "./local-process.ts";
import { accountStamp } from "./reuse.ts";
import { startTunnelledProcess } from "./tunnelled-process.ts";
import type { ContextConnection } from "./wire/connection.ts";
import { unlessAborted } from "./wire/waiting.ts";

/** A Python program at the end of some hops, ready for requests. */
export interface Context {
  readonly link: ContextConnection;
  /** As it was when the context opened. */
  readonly accountStamp: string;
  description: Description;
}

/** Opens a hop from another context, or else from the agent. */
export async function openContext(hop: Hop, from: Context | undefined, signal: AbortSignal): Promise<Context> {
  const origin = from
    ? { start: (argv: readonly string[]) => startTunnelledProcess(from.link, argv), python: from.description.python }
    : { start: startLocalProcess };
  const link = await connect(hop, origin, signal);
  try {
    const [stamp, description] = await unlessAborted(
      Promise.all([accountStamp(hop, link, from), describe(link)]),
      signal,
    );
    return { link, accountStamp: stamp, description };
  } catch (error) {
    link.close("it could not be opened");
    throw error;
  }
}
