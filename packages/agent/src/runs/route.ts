import { userInfo } from "node:os";
import { MusterError, type Route } from "@muster/protocol";
import type { Hop } from "../contexts/place.ts";

/** Has a run reach its user as it would over ssh. */
export interface Login {
  /** Set if this user logs in, and then reaches the job's with sudo. Empty is the member's own. */
  readonly sudoFrom?: string | undefined;
}

/** The way from this agent to where a run happens. It is empty for a run here, as the agent's own user. */
export function hopsOf(route: Route | null, user: string, ownId: string, login?: Login): Hop[] {
  const hops = (route?.hops ?? []).map(({ name, method, host, port, ...texts }): Hop => {
    const common = { name, user: texts.user || undefined, discriminator: texts.discriminator || undefined };
    if (method === "docker" || method === "podman") return { ...common, method, container: host };
    if (method !== "ssh")
      throw new MusterError("UNIMPLEMENTED", `this agent is too old to open a context by ${method}: upgrade it`);
    const files = { identityFile: texts.identityFile || undefined, knownHostsFile: texts.knownHostsFile || undefined };
    return { ...common, ...files, method, host, port: port || undefined };
  });
  const last = hops.at(-1);
  const common = { method: "user", name: last?.name ?? ownId } as const;
  if (login === undefined) return user === "" ? hops : [...hops, { ...common, user }];

  const first = whoLogsIn(login.sudoFrom ?? user, last);
  // Ansible skips `become` for the user who logs in, but cannot know who that is unless the play names them.
  // sudo may refuse any user but root, who so keeps sudo's variables, as over ssh with no user named.
  const isAlreadyUser = login.sudoFrom === "" && user !== "root" && user === ownUserOf(last);
  if (login.sudoFrom !== undefined && !isAlreadyUser) return [...hops, { ...common, by: "sudo", user, login: first }];
  return first === undefined ? hops : [...hops, { ...common, by: "login", user: first }];
}

/** The member's own user, where that is known without asking it. */
function ownUserOf(last: Hop | undefined): string | undefined {
  return last === undefined || last.method === "self" ? ownName() : last.user;
}

/** Nobody if the last hop has logged in as that user already. */
function whoLogsIn(name: string, last: Hop | undefined): string | undefined {
  if (last === undefined) return name || ownName();
  return name === "" || (last.method === "ssh" && last.user === name) ? undefined : name;
}

export function ownName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a number that has no name.
    return undefined;
  }
}
