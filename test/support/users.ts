// These change the machine, so they are for tests under `describe.runIf(rootTestsWanted)`.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Test files run side by side, and neither apt nor useradd waits for another of its kind. */
export function administer(...argv: string[]): string {
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin`, DEBIAN_FRONTEND: "noninteractive" };
  return execFileSync("flock", ["/etc", ...argv], { encoding: "utf8", env, stdio: "pipe" });
}

/** sudo works only where the system installed it. It is left there, since another test may be using it. */
export function installSudo(): void {
  if (existsSync("/usr/bin/sudo")) return;
  administer(
    "sh",
    "-c",
    "[ -e /usr/bin/sudo ] || { apt-get update; apt-get install -y --no-install-recommends sudo; }",
  );
}

/** The same for a Python that every user can run, as root's may lie in root's home. */
export function installPython(): void {
  if (existsSync("/usr/bin/python3")) return;
  administer("sh", "-c", "apt-get update; apt-get install -y --no-install-recommends python3");
}

/**
 * Adds the account and the PAM rules that sshd's package would, where they are missing. Returns what undoes that.
 * Several tests may need them at once, so each leaves a mark, and the last to go removes them.
 */
export function installSshdAccount(pamRules: string): () => void {
  const add = `if mkdir "$0" 2>/dev/null; then
      getent passwd sshd || { useradd --system --no-user-group -d /run/sshd -s /bin/false sshd; touch "$0/account"; }
      [ -e /etc/pam.d/sshd ] || { cp "$2" /etc/pam.d/sshd; touch "$0/rules"; }
    fi
    touch "$0/user-$1"`;
  const remove = `rm "$0/user-$1"
    ls "$0" | grep -q ^user- && exit
    [ ! -e "$0/account" ] || userdel --force sshd
    [ ! -e "$0/rules" ] || rm /etc/pam.d/sshd
    rm -r "$0"`;
  const args = ["/run/muster-test-sshd", randomBytes(4).toString("hex"), pamRules];
  administer("sh", "-c", add, ...args);
  return () => void administer("sh", "-c", remove, ...args);
}

/** A real account with a name of its own, a home, and a second group. */
export class TestUser {
  readonly name = `muster-t${randomBytes(4).toString("hex")}`;
  readonly extraGroup = `${this.name}-x`;
  readonly home = mkdtempSync(join(tmpdir(), "muster-home-"));
  readonly uid: number;
  readonly gid: number;
  readonly extraGid: number;
  readonly #sudoersFile = `/etc/sudoers.d/${this.name}`;
  readonly limitsFile = `/etc/security/limits.d/${this.name}.conf`;

  constructor(shell = "/bin/sh") {
    installPython();
    // A number that is not soon used again, so that one test's files are never another's.
    this.uid = this.gid = 100_000 + 2 * (randomBytes(4).readUInt32BE() % 400_000);
    this.extraGid = this.gid + 1;
    administer("groupadd", "-g", String(this.gid), this.name);
    administer("groupadd", "-g", String(this.extraGid), this.extraGroup);
    const groups = ["-g", this.name, "-G", this.extraGroup];
    administer("useradd", "-M", "-l", "-u", String(this.uid), ...groups, "-d", this.home, "-s", shell, this.name);
    chownSync(this.home, this.uid, this.gid);
    chmodSync(this.home, 0o755);
  }

  /** The words that run a command as this user. */
  get prefix(): string[] {
    return ["setpriv", `--reuid=${this.uid}`, `--regid=${this.gid}`, "--init-groups", "--pdeathsig", "KILL", "--"];
  }

  /** Lets this user run anything as `others` with no password. For anyone else, sudo wants one. */
  allowSudo(...others: string[]): void {
    installSudo();
    writeFileSync(this.#sudoersFile, `${this.name} ALL=(${others.join(",")}) NOPASSWD: ALL\n`, { mode: 0o440 });
  }

  /** Lets this user run one program as root, and no other. */
  allowSudoOf(program: string): void {
    installSudo();
    writeFileSync(this.#sudoersFile, `${this.name} ALL=(root) NOPASSWD: ${program}\n`, { mode: 0o440 });
  }

  /** Gives this user a password, with which sudo lets it run anything. */
  allowSudoWith(password: string): void {
    installSudo();
    administer("sh", "-c", 'printf "%s:%s\\n" "$0" "$1" | chpasswd', this.name, password);
    const rules = `Defaults:${this.name} timestamp_timeout=0\n${this.name} ALL=(ALL) ALL\n`;
    writeFileSync(this.#sudoersFile, rules, { mode: 0o440 });
  }

  forbidSudo(): void {
    rmSync(this.#sudoersFile);
  }

  /** It may have been deleted already. */
  remove(): void {
    for (const path of [this.#sudoersFile, this.limitsFile]) rmSync(path, { force: true });
    administer("sh", "-c", '! getent passwd "$0" || userdel --force "$0"', this.name);
    // On some systems userdel takes the user's own group along.
    administer(
      "sh",
      "-c",
      'for group; do ! getent group "$group" || groupdel "$group"; done',
      "sh",
      this.name,
      this.extraGroup,
    );
    rmSync(this.home, { recursive: true, force: true });
  }
}
