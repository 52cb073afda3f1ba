import type { Context } from "../contexts/context.ts";
import type { Hop } from "../contexts/hop.ts";
import type { ContextPool } from "../contexts/pool.ts";
import { cancelOnAbort } from "../contexts/wire/cancel-on-abort.ts";
import { ProtocolError } from "../contexts/wire/errors.ts";
import { Kind } from "../contexts/wire/frames.ts";
import { asCount, asObject } from "../contexts/wire/validate.ts";
import { folderInContext } from "../host/context-host.ts";
import type { Command, Destination, Target } from "./destination.ts";

/** Has the Python program at the end of some hops start a process or connect to a port. */
export async function openInContext(
  contexts: ContextPool,
  hops: readonly Hop[],
  what: Command | Target,
  signal: AbortSignal,
): Promise<Destination> {
  const { context, release } = await contexts.lease(hops, signal);
  const exchange = start(context, hops, what);
  cancelOnAbort(context.connection, exchange, signal);
  const frames = exchange.receive();
  try {
    // The first frame says that it is open.
    if ((await frames.next()).value?.kind !== Kind.control) {
      await exchange.result;
      throw new ProtocolError("an answer before the tunnel had opened");
    }
  } catch (error) {
    await release();
    throw error;
  }

  return {
    async run(output) {
      try {
        for await (const { kind, payload } of frames) {
          if (kind === Kind.control) output.eof();
          else await output.write(payload, kind === Kind.stderr ? "stderr" : "data");
        }
        const { code } = asObject(await exchange.result);
        return "argv" in what ? asCount(code, 255) : undefined;
      } finally {
        await release();
      }
    },
    write: async (data) => void (await exchange.send(data)),
    endInput: () => exchange.endData(),
    resize: ({ columns, rows }) => exchange.control({ resize: { columns, rows } }),
    signal: (name) => exchange.control({ signal: name }),
  };
}

function start({ connection, description }: Context, hops: readonly Hop[], what: Command | Target) {
  if (!("argv" in what)) return connection.start("tunnels.connect", what);
  const command = { ...what, cwd: folderInContext(description, hops, what.cwd), orRoot: what.cwd === "" };
  // Ctrl-C shows its effect only after a window's worth of output.
  return connection.start("tunnels.run", command, { wide: what.terminal === undefined });
}
