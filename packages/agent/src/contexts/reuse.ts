// The one rule for keeping a context, and with it its warm parents, from one run to the next. The agent's pool and the
// supervisor's both follow it.
//
//   1. Nothing is kept that would make an account busy, since userdel and usermod refuse one that has a process.
//   2. Nothing is used again once its account, or the rules that it was opened under, have changed.
import type { Context } from "./context.ts";
import type { Hop } from "./hop.ts";
import type { ContextConnection } from "./wire/connection.ts";
import { asText } from "./wire/validate.ts";

/** Of these only an account's own lines count, since a host that is being hardened may allow no second login. */
const accountTables = ["/etc/shadow", "/etc/security/limits.conf", "/etc/security/limits.d"];
const loginFiles = ["/etc/environment", "/etc/default/locale", "/etc/locale.conf"];
/** What python/become.py has PAM read. */
const pamFiles = ["/etc/pam.d", "/etc/login.defs", "/etc/security/pam_env.conf", "/etc/security/group.conf"];
const sudoFiles = ["/etc/sudoers", "/etc/sudoers.d", "/etc/sudoers-rs", "/etc/sudo.conf"];

const uidOf = (context: Context | undefined): unknown => (context ? context.description.facts.uid : process.getuid?.());

/**
 * Whether a context may stay open with no run in it. Root always has processes, and so has the user that it was opened
 * from. The user who logs in over ssh or to a container is busy until the context closes, as under any ssh that persists.
 */
export function mayIdle(hop: Hop, { description }: Context, from: Context | undefined): boolean {
  return hop.method !== "user" || description.uidsInUse.every((uid) => uid === 0 || uid === uidOf(from));
}

/** A context is out of date once this differs from what it was at first. Throws if the context has gone. */
export async function accountStamp(hop: Hop, link: ContextConnection, from: Context | undefined): Promise<string> {
  const usesSudo = hop.method === "user" && (hop.by === "sudo" || uidOf(from) !== 0);
  const files = [...loginFiles, ...(hop.method === "user" ? pamFiles : []), ...(usesSudo ? sudoFiles : [])];
  return asText(await link.ask("accounts.stamp", { tables: accountTables, files }), 64);
}
