import { initMesh } from "@muster/context";
import type { DevHost } from "@muster/dev";
import { serviceNames } from "@muster/protocol";
import { builtPath } from "./built.ts";
import { runDemo } from "./display/demo.ts";
import { plural, print, warn } from "./display/terminal.ts";
import { defaultPeers, defaultTimes, layOut } from "./layout.ts";
import { createLogger } from "./log.ts";
import { startServices } from "./services.ts";

/** Gives `muster dev` the services and the terminal. */
export function devHost({ dir, agents, demo }: { dir: string; agents: number; demo?: boolean }): DevHost {
  const commandPath = builtPath("muster.js");
  return {
    commandPath,
    initMesh: (address) => initMesh({ dir, address, hosts: [address.host] }),
    startServices: ({ server, redisUrl, logPath }) =>
      startServices(layOut(serviceNames, server, defaultPeers), {
        ...defaultTimes,
        drainMs: 1000,
        dir,
        redis: { url: redisUrl },
        debugSocket: false,
        log: createLogger("info", logPath),
      }),
    async onReady(mesh, server) {
      print(`ready: ${plural(agents, "agent")} on ${server}, with credentials and logs in ${dir}`);
      if (demo && agents > 0) await runDemo(mesh, dir, commandPath);
    },
    warn,
  };
}
