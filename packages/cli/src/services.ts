import { messageOf } from "@muster/base";
import { renewDueCertificates, startContext } from "@muster/context";
import { startFile } from "@muster/file";
import { startJobResult } from "@muster/job-result";
import { serviceNames } from "@muster/protocol";
import { startPublisher } from "@muster/publisher";
import type { RunningService, ServiceConfig } from "@muster/runtime";
import { formatAddress } from "@muster/transport";
import { dialable, type Layout } from "./layout.ts";

const starters = { context: startContext, file: startFile, "job-result": startJobResult, publisher: startPublisher };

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
  let { peers } = layout;
  try {
    if (layout.listen.has("context")) await renewDueCertificates(config.dir, [...layout.listen.keys()]).catch(warn);
    for (const name of serviceNames) {
      const listen = layout.listen.get(name);
      if (listen === undefined) continue;
      const service = await starters[name]({ ...config, listen, peers });
      running.push(service);
      peers = { ...peers, [name]: formatAddress(dialable(service.address)) };
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return { stop, consoleUrl: running.at(-1)?.url };
}
