import type { Machine, Usage } from "../facts/machine.ts";
import type { ContextConnection } from "./wire/connection.ts";
import { asList, asNumber, asObject, asText } from "./wire/validate.ts";

/** A context's machine, as python/muster_context/machine.py reads it. */
export function contextMachine(connection: ContextConnection): Machine {
  // `call` would close the connection, and so lose its runs, if a disk were to hang.
  const askPatiently = async (op: string, args?: object): Promise<unknown[]> =>
    asList(await connection.start(op, args, { wide: false }).result);
  return {
    async read(paths) {
      const { files, mounts } = asObject(await connection.call("machine.read", { paths }));
      const texts = Object.entries(asObject(files)).map(([path, text]) => [path, decode(text)] as const);
      return { files: new Map(texts), mounts: decode(mounts) };
    },

    async measure(paths) {
      return (await askPatiently("machine.measure", { paths })).map((each) =>
        each === null ? undefined : asUsage(each),
      );
    },

    async kernels() {
      return (await askPatiently("machine.kernels"))
        .map(asObject)
        .map(({ name, ageSeconds }) => ({ name: asText(name, 256), ageSeconds: asNumber(ageSeconds) }));
    },
  };
}

function decode(base64: unknown): string {
  return Buffer.from(asText(base64, 256 * 1024), "base64").toString();
}

function asUsage(value: unknown): Usage {
  const { bsize, blocks, bfree, bavail, files, ffree } = asObject(value);
  return {
    bsize: asNumber(bsize),
    blocks: asNumber(blocks),
    bfree: asNumber(bfree),
    bavail: asNumber(bavail),
    files: asNumber(files),
    ffree: asNumber(ffree),
  };
}
