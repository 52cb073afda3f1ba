import type { Conduit, Parting } from "./conduit.ts";
import { Refused } from "./exchange.ts";
import type { Link } from "./link.ts";
import { asObject, asText } from "./shapes.ts";

/** Starts a program in a context. */
export function tunnelConduit(link: Link, argv: readonly string[]): Conduit {
  const exchange = link.start("tunnel.carry", { argv }, { wide: true });
  const parting = exchange.result.then(
    (value): Parting => {
      const { code, stderr } = asObject(value);
      return { code: typeof code === "number" ? code : undefined, stderr: asText(stderr, 4096, /^/) };
    },
    (error: unknown): Parting => {
      if (!(error instanceof Refused)) throw error;
      return { unstarted: { code: error.code, reason: error.message }, stderr: "" };
    },
  );
  parting.catch(() => {});

  async function* output(): AsyncGenerator<Buffer> {
    for await (const { payload } of exchange.receive()) yield payload;
  }
  return {
    parting,
    output: output(),
    write: async (data) => void (await exchange.send(data)),
    close: () => exchange.cancel(),
  };
}
