import type { ContextConnection } from "./wire/connection.ts";
import { RemoteError } from "./wire/errors.ts";
import type { HopProcess, HopProcessExit } from "./wire/hop-process.ts";
import { asObject, asText } from "./wire/validate.ts";

/** Starts a program in a context. */
export function startRelayedProcess(connection: ContextConnection, argv: readonly string[]): HopProcess {
  const exchange = connection.start("hop.relay", { argv }, { wide: true });
  const exit = exchange.result.then(
    (value): HopProcessExit => {
      const { code, stderr } = asObject(value);
      return { code: typeof code === "number" ? code : undefined, stderr: asText(stderr, 4096, /^/) };
    },
    (error: unknown): HopProcessExit => {
      if (!(error instanceof RemoteError)) throw error;
      return { startError: { code: error.code, reason: error.message }, stderr: "" };
    },
  );
  exit.catch(() => {});

  async function* output(): AsyncGenerator<Buffer> {
    for await (const { payload } of exchange.receive()) yield payload;
  }
  return {
    exit,
    output: output(),
    write: async (data) => void (await exchange.send(data)),
    close: () => exchange.cancel(),
  };
}
