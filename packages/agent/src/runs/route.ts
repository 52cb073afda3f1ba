import { MusterError, type Route } from "@muster/protocol";
import type { Hop } from "../contexts/place.ts";

/** The way from this agent to where a run happens. It is empty for a run here, as the agent's own user. */
export function hopsOf(route: Route | null, user: string, ownId: string): Hop[] {
  const hops = (route?.hops ?? []).map(({ name, method, host, port, ...texts }): Hop => {
    const common = { name, user: texts.user || undefined, discriminator: texts.discriminator || undefined };
    if (method === "docker" || method === "podman") return { ...common, method, container: host };
    if (method !== "ssh")
      throw new MusterError("UNIMPLEMENTED", `this agent is too old to open a context by ${method}: upgrade it`);
    const files = { identityFile: texts.identityFile || undefined, knownHostsFile: texts.knownHostsFile || undefined };
    return { ...common, ...files, method, host, port: port || undefined };
  });
  return user === "" ? hops : [...hops, { method: "user", user, name: hops.at(-1)?.name ?? ownId }];
}
