import { initMesh } from "@muster/context";
import type { DevHost } from "@muster/dev";
import { serviceNames } from "@muster/protocol";
import { plural } from "@muster/text";
import { builtPath } from "./built.ts";
import { runDemo } from "./display/demo.ts";
import { print, warn } from "./display/terminal.ts";
import { defaultPeers, defaultTimes, defaultTunnelSettings, defaultWebPort, layOut } from "./layout.ts";
import { createLogger } from "./log.ts";
import { startServices } from "./services.ts";

interface DevFlags {
  readonly dir: string;
  readonly agents: number;
  readonly webPort?: number;
  readonly demo?: boolean;
}

/** Gives `muster dev` the services and the terminal. */
export function devHost({ dir, agents, webPort, demo }: DevFlags): DevHost {
  const commandPath = builtPath("muster.js");
  let consoleUrl: string | undefined;
  return {
    commandPath,
    initMesh: (address) => initMesh({ dir, address, hosts: [address.host] }),
    async startServices({ server, redisUrl, logPath }) {
      const listen = { host: "127.0.0.1", port: webPort ?? defaultWebPort };
      const started = await startServices(layOut(serviceNames, server, defaultPeers), {
        ...defaultTimes,
        drainMs: 1000,
        dir,
        redis: { url: redisUrl },
        web: { listen, orAnyPort: webPort === undefined, consoleDir: builtPath("console") },
        tunnels: defaultTunnelSettings,
        debugSocket: false,
        log: createLogger("info", logPath),
      });
      consoleUrl = started.consoleUrl;
      return started.stop;
    },
    async onReady(mesh, server) {
      print(`console: ${consoleUrl}, which \`muster console\` opens signed in`);
      print(`ready: ${plural(agents, "agent")} on ${server}, with credentials and logs in ${dir}`);
      if (demo) await runDemo(mesh, agents, dir, commandPath);
    },
    warn,
  };
}
