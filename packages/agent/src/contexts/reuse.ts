// Opening a context means starting Python, and for a module importing Ansible, which takes far longer than a short run.
// So contexts stay open between runs, in the agent's pool and in the supervisor's, under two rules:
//
//   1. No context stays open if that keeps an account busy, since userdel and usermod refuse a user who has a process.
//   2. No context is used again once its account, or the login rules that it was opened under, have changed.
import type { Description } from "./description.ts";
import type { Hop } from "./hop.ts";
import type { ContextConnection } from "./wire/connection.ts";
import { asText } from "./wire/validate.ts";

/**
 * In these files only the account's own lines count. A change to another account must not close the context, since a
 * host that is being hardened may not allow a second login.
 */
const accountTables = ["/etc/shadow", "/etc/security/limits.conf", "/etc/security/limits.d"];
const loginFiles = ["/etc/environment", "/etc/default/locale", "/etc/locale.conf"];
/** The files that PAM reads when python/become.py calls it. */
const pamFiles = ["/etc/pam.d", "/etc/login.defs", "/etc/security/pam_env.conf", "/etc/security/group.conf"];
const sudoFiles = ["/etc/sudoers", "/etc/sudoers.d", "/etc/sudoers-rs", "/etc/sudo.conf"];

/** The user that opens a hop: that of the context `from`, or else the agent's. */
const uidOf = (from: Description | undefined): unknown => (from ? from.facts.uid : process.getuid?.());

/**
 * Whether a context may stay open while no run uses it. A context of another user may, if it only runs as root or as
 * the user that opened it, who both have processes anyway. An ssh or container context always may: its user is busy
 * until the context closes, as with any persistent ssh connection.
 */
export function mayStayOpen(hop: Hop, description: Description, from: Description | undefined): boolean {
  return hop.method !== "user" || description.uidsInUse.every((uid) => uid === 0 || uid === uidOf(from));
}

/** A context is out of date once this value differs from its value at opening. Throws if the context has gone. */
export async function accountFingerprint(
  hop: Hop,
  connection: ContextConnection,
  from: Description | undefined,
): Promise<string> {
  const usesSudo = hop.method === "user" && (hop.by === "sudo" || uidOf(from) !== 0);
  const files = [...loginFiles, ...(hop.method === "user" ? pamFiles : []), ...(usesSudo ? sudoFiles : [])];
  return asText(await connection.call("accounts.fingerprint", { tables: accountTables, files }), 64);
}
