import { type UserInfo, userInfo } from "node:os";
import { MusterError, type Route } from "@muster/protocol";
import type { Hop } from "../contexts/hop.ts";
import type { Login } from "../functions/function.ts";

/** The hops from this agent to where a run happens. Empty for a run on the agent's machine, as the agent's user. */
export function hopsOf(route: Route | null, user: string, agentId: string, login?: Login): Hop[] {
  const hops = (route?.hops ?? []).map(({ name, method, host, port, ...rest }): Hop => {
    const common = { name, user: rest.user || undefined, discriminator: rest.discriminator || undefined };
    if (method === "docker" || method === "podman") return { ...common, method, container: host };
    if (method !== "ssh")
      throw new MusterError("UNIMPLEMENTED", `this agent is too old to open a context by ${method}: upgrade it`);
    const files = { identityFile: rest.identityFile || undefined, knownHostsFile: rest.knownHostsFile || undefined };
    return { ...common, ...files, method, host, port: port || undefined };
  });
  const last = hops.at(-1);
  const common = { method: "user", name: last?.name ?? agentId } as const;
  if (login === undefined) return user === "" ? hops : [...hops, { ...common, user }];

  const loginUser = loginUserOf(login.sudoFrom ?? user, last);
  // Ansible skips `become` when the target is the user who logs in, but only knows who that is if the play names the
  // user. So sudo is skipped here, as it may refuse any user but root. Root still goes through sudo, and so gets sudo's
  // variables, as it does over ssh when the play names no user.
  const isAlreadyUser = login.sudoFrom === "" && user !== "root" && user === defaultUserOf(last);
  if (login.sudoFrom !== undefined && !isAlreadyUser)
    return [...hops, { ...common, by: "sudo", user, login: loginUser }];
  return loginUser === undefined ? hops : [...hops, { ...common, by: "login", user: loginUser }];
}

/** The user that the member runs as, if that is known without asking the member. */
function defaultUserOf(last: Hop | undefined): string | undefined {
  return last === undefined || last.method === "self" ? agentUserName() : last.user;
}

/** The user to log in as. Undefined if the last hop has already logged in as that user. */
function loginUserOf(name: string, last: Hop | undefined): string | undefined {
  if (last === undefined) return name || agentUserName();
  return name === "" || (last.method === "ssh" && last.user === name) ? undefined : name;
}

export function agentUserName(): string | undefined {
  return agentAccount()?.username;
}

export function agentAccount(): UserInfo<string> | undefined {
  try {
    return userInfo();
  } catch {
    // A container may run under a uid that has no name.
    return undefined;
  }
}
