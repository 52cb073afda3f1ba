import { connect } from "./connect.ts";
import { type Description, describe } from "./description.ts";
import { accountStamp } from "./keep-warm.ts";
import type { Link } from "./link.ts";
import { localConduit } from "./local-conduit.ts";
import type { Hop } from "./place.ts";
import { tunnelConduit } from "./tunnel-conduit.ts";
import { unlessAborted } from "./waiting.ts";

/** A Python program at the end of some hops, ready for requests. */
export interface Context {
  readonly link: Link;
  /** As it was when the context opened. */
  readonly accountStamp: string;
  description: Description;
}

/** Opens a hop from another context, or else from the agent. */
export async function openContext(hop: Hop, from: Context | undefined, signal: AbortSignal): Promise<Context> {
  const origin = from
    ? { start: (argv: readonly string[]) => tunnelConduit(from.link, argv), python: from.description.python }
    : { start: localConduit };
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
