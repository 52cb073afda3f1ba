import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { dirname, join } from "node:path";
import { freePort } from "./network.ts";
import { cleanEnv, Process } from "./process.ts";
import { program, putOnPath } from "./programs.ts";
import { librariesBeside } from "./unpacked.ts";
import { installSshdAccount } from "./users.ts";

export interface SshdOptions {
  /** More lines for sshd_config. They win over the usual ones. */
  readonly config?: readonly string[];
  /** For root tests: let any account of the machine in, through PAM and its own shell, as an installed sshd would. */
  readonly installed?: boolean;
  /** The words that sshd is run under. */
  readonly prefix?: readonly string[];
}

/** A real sshd on loopback, which lets the user who runs the tests log in with a key of its own. */
export class Sshd {
  readonly host = "127.0.0.1";
  readonly user = userInfo().username;
  readonly port: number;
  readonly identityFile: string;
  readonly knownHostsFile: string;
  readonly #dir: string;
  readonly #process: Process;

  private constructor(dir: string, port: number, server: Process) {
    this.port = port;
    this.identityFile = join(dir, "identity");
    this.knownHostsFile = join(dir, "known_hosts");
    this.#dir = dir;
    this.#process = server;
  }

  /** Keeps its files in `dir`, which it makes. It also puts `ssh` on this process's PATH, if it was not there. */
  static async start(dir: string, { config = [], installed, prefix = [] }: SshdOptions = {}): Promise<Sshd> {
    const [sshd, python, ssh] = await Promise.all([program("sshd"), program("python3"), program("ssh")]);
    await putOnPath("ssh");
    const unpacked = join(dirname(sshd), "root");
    const port = await freePort();

    mkdirSync(dir, { recursive: true });
    for (const name of ["identity", "host_key"]) {
      const args = ["-q", "-t", "ed25519", "-N", "", "-f", join(dir, name)];
      execFileSync(join(unpacked, "usr/bin/ssh-keygen"), args, { env: { LD_LIBRARY_PATH: librariesBeside(sshd) } });
    }
    writeFileSync(join(dir, "known_hosts"), `[127.0.0.1]:${port} ${readFileSync(join(dir, "host_key.pub"))}`);
    for (const name of ["banner", "profile"]) writeFileSync(join(dir, name), "");
    const withoutPam = [
      `ForceCommand . ${dir}/profile; eval "$SSH_ORIGINAL_COMMAND"`,
      `SetEnv "PATH=/usr/local/bin:/usr/bin:/bin:${dirname(python)}:${dirname(ssh)}"`,
      "UsePAM no",
    ];
    const settings = [
      ...config,
      ...(installed ? ["UsePAM yes", "Subsystem sftp internal-sftp"] : withoutPam),
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey ${dir}/host_key`,
      `AuthorizedKeysFile ${dir}/identity.pub`,
      `Banner ${dir}/banner`,
      "PidFile none",
      "StrictModes no",
      "PasswordAuthentication no",
      "KbdInteractiveAuthentication no",
      "MaxStartups 100",
      ...helperPaths(unpacked),
    ];
    writeFileSync(join(dir, "sshd_config"), `${settings.join("\n")}\n`);

    // As root it insists on an empty folder.
    if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
    const uninstall = installed ? installSshdAccount(join(unpacked, "etc/pam.d/sshd")) : () => {};
    const env = cleanEnv(installed ? {} : provideAccounts(dir, unpacked));
    const [first = sshd, ...args] = [...prefix, sshd, "-D", "-e", "-f", join(dir, "sshd_config")];
    const server = new Process(first, args, { env });
    server.child.once("exit", uninstall);
    await server.prints(/Server listening/);
    return new Sshd(dir, port, server);
  }

  /** How many logins it has accepted. */
  get logins(): number {
    return this.#process.stderr.match(/^Accepted publickey/gm)?.length ?? 0;
  }

  /** Shown before each later login. */
  setBanner(text: string): void {
    writeFileSync(join(this.#dir, "banner"), text);
  }

  /** Shell that each later login runs before its command, as it would a profile. */
  setProfile(script: string): void {
    writeFileSync(join(this.#dir, "profile"), script);
  }

  /** Stops listening. Sessions last until their clients go. */
  async stop(): Promise<void> {
    if (!this.#process.running) return;
    const exited = new Promise((resolve) => this.#process.child.once("exit", resolve));
    this.#process.signal("SIGTERM");
    await exited;
  }
}

function find(folder: string, name: string): string | undefined {
  const found = readdirSync(folder, { recursive: true, encoding: "utf8" }).find((path) => path.endsWith(`/${name}`));
  return found && join(folder, found);
}

/** Since OpenSSH 9.8, sshd is several programs, and looks for the others where they would be installed. */
function helperPaths(unpacked: string): string[] {
  return Object.entries({ SshdSessionPath: "sshd-session", SshdAuthPath: "sshd-auth" }).flatMap(([setting, name]) => {
    const path = find(join(unpacked, "usr/lib"), name);
    return path ? [`${setting} ${path}`] : [];
  });
}

/**
 * sshd sees a passwd file of its own, in which the user has a shell and is not locked. As root it
 * also insists on an account to drop its privileges to.
 */
function provideAccounts(dir: string, unpacked: string): NodeJS.ProcessEnv {
  const { username, uid, gid } = userInfo();
  const accounts = [`${username}:*:${uid}:${gid}::${homedir()}:/bin/sh`, "sshd:*:65534:65534::/run/sshd:/bin/false"];
  writeFileSync(join(dir, "passwd"), `${accounts.join("\n")}\n`);
  return {
    LD_PRELOAD: find(join(unpacked, "usr/lib"), "libnss_wrapper.so"),
    NSS_WRAPPER_PASSWD: join(dir, "passwd"),
    NSS_WRAPPER_GROUP: "/etc/group",
  };
}
