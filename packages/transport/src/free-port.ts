import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { describeError } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { type Address, formatAddress } from "./address.ts";

/** The address's port if it can be listened on, or for port 0 any that can. `advice` ends the error's sentence. */
export async function freePort(address: Address, advice = ""): Promise<number> {
  const probe = createServer().listen(address);
  try {
    await once(probe, "listening");
  } catch (cause) {
    const message = `cannot listen on ${formatAddress(address)}: ${describeError(cause)}${advice}`;
    throw new MusterError("FAILED_PRECONDITION", message, { cause });
  }
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
