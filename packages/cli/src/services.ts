import { resolve } from "node:path";
import { messageOf } from "@muster/base";
import { type ServiceName, serviceNames } from "@muster/protocol";
import type { RunningService, ServiceConfig } from "@muster/runtime";
import { formatAddress, freePort } from "@muster/transport";
import { builtPath } from "./built.ts";
import { dialable, type Layout } from "./layout.ts";

/** A process loads only the services that it runs. */
const starters: Record<ServiceName, (config: ServiceConfig) => Promise<RunningService>> = {
  context: async (config) => (await import("@muster/context")).startContext(config),
  file: async (config) => (await import("@muster/file")).startFile({ ...config, packageDir: resolve(builtPath("..")) }),
  "job-result": async (config) => (await import("@muster/job-result")).startJobResult(config),
  automation: async (config) => (await import("@muster/automation")).startAutomation(config),
  publisher: async (config) => (await import("@muster/publisher")).startPublisher(config),
};

/** Starts services in this process. They talk over gRPC just as they do between processes. */
export async function startServices(
  layout: Layout,
  config: Omit<ServiceConfig, "listen" | "peers">,
): Promise<{ stop(): Promise<void>; consoleUrl: string | undefined }> {
  const running: RunningService[] = [];
  // The publisher stops first, since its last calls need the other services.
  const stop = async (): Promise<void> => {
    for (const service of running.toReversed()) await service.close();
  };
  const warn = (error: unknown): void => config.log.warn(`cannot renew the certificates on disk: ${messageOf(error)}`);
  const peers = { ...layout.peers };
  // The automation service starts before the publisher, and calls it.
  const addresses = new Map(layout.listen);
  const asked = addresses.get("publisher");
  const publisher =
    asked?.port === 0 && addresses.has("automation") ? { ...asked, port: await freePort(asked) } : asked;
  if (publisher) addresses.set("publisher", publisher);
  if (publisher) peers.publisher = formatAddress(dialable(publisher));
  try {
    if (layout.listen.has("context")) {
      const { renewDueCertificates } = await import("@muster/context");
      await renewDueCertificates(config.dir, [...layout.listen.keys()]).catch(warn);
    }
    for (const name of serviceNames) {
      const listen = addresses.get(name);
      if (listen === undefined) continue;
      const service = await starters[name]({ ...config, listen, peers });
      running.push(service);
      peers[name] = formatAddress(dialable(service.address));
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { stop, consoleUrl: running.at(-1)?.url };
}
