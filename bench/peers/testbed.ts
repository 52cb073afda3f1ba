import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ansible } from "../../test/support/ansible.ts";
import { type Finished, runToEnd } from "../../test/support/process.ts";
import { Sshd } from "../../test/support/sshd.ts";
import { TestMesh } from "../../test/support/test-mesh.ts";
import { delayPort } from "../floors/delay-port.ts";
import { startAgentAtHome } from "./homes.ts";

/** How Ansible reaches the hosts. */
export type AnsibleTransport = "muster" | "ssh" | "mitogen";

/**
 * The same hosts twice: as agents of a mesh of four services, and as ssh hosts that each have a warm master connection.
 */
export class PeerTestbed {
  readonly mesh: TestMesh;
  readonly sshd: Sshd;
  readonly ansible: Ansible;
  readonly hosts: readonly string[];
  readonly #mitogen: string;
  /** Leads to sshd, perhaps through a relay. */
  readonly #sshPort: number;

  private constructor(
    mesh: TestMesh,
    sshd: Sshd,
    ansible: Ansible,
    hosts: readonly string[],
    mitogen: string,
    sshPort: number,
  ) {
    this.mesh = mesh;
    this.sshd = sshd;
    this.ansible = ansible;
    this.hosts = hosts;
    this.#mitogen = mitogen;
    this.#sshPort = sshPort;
  }

  /** `delayMs` is added to the round trip between each agent and the publisher, and between ssh and sshd. */
  static async with<Result>(
    hostCount: number,
    work: (testbed: PeerTestbed) => Promise<Result>,
    { delayMs = 0 } = {},
  ): Promise<Result> {
    // Makes the agents start the same Python as the peers, and not a version manager's.
    process.env.PATH = `/usr/bin:${process.env.PATH}`;
    const hosts = Array.from({ length: hostCount }, (_, i) => `host-${i + 1}`);
    const mesh = await TestMesh.start({ split: true });
    const sshd = await Sshd.start(join(mesh.root, "sshd"));
    const [toMesh, toSshd] = [
      await delayPort(mesh, mesh.ports.publisher, delayMs),
      await delayPort(mesh, sshd.port, delayMs),
    ];
    const ansible = await Ansible.install("debian-ansible", join(mesh.root, "ansible"), mesh.dir);
    const mitogen = succeeded(
      await runToEnd(ansible.python, ["-c", "import ansible_mitogen as m; print(m.__path__[0])"]),
    );
    const testbed = new PeerTestbed(mesh, sshd, ansible, hosts, join(mitogen.trim(), "plugins/strategy"), toSshd.port);
    try {
      await Promise.all(hosts.map((host) => startAgentAtHome(mesh, host, "--server", `127.0.0.1:${toMesh.port}`)));
      testbed.#writeInventory();
      return await work(testbed);
    } finally {
      await Promise.all(hosts.map((host) => runToEnd("ssh", [...testbed.sshOptions(host), "-O", "exit", sshd.host])));
      await mesh.stop();
      await sshd.stop();
    }
  }

  sshOptions(host: string): string[] {
    const { user, port, identityFile, knownHostsFile } = this.sshd;
    const options = {
      User: user,
      Port: this.#sshPort,
      HostKeyAlias: `[${this.sshd.host}]:${port}`,
      IdentityFile: identityFile,
      UserKnownHostsFile: knownHostsFile,
      ControlMaster: "auto",
      ControlPersist: 300,
      ControlPath: join(this.mesh.root, host),
    };
    return Object.entries(options).flatMap(([name, value]) => ["-o", `${name}=${value}`]);
  }

  /** Returns what it printed. */
  async runAnsible(
    transport: AnsibleTransport,
    command: "ansible" | "ansible-playbook",
    args: readonly string[],
  ): Promise<string> {
    const env = {
      ANSIBLE_FORKS: String(this.hosts.length),
      ANSIBLE_PIPELINING: "1",
      // Through the open connection, with no sftp to start.
      ANSIBLE_SSH_TRANSFER_METHOD: "piped",
      MUSTER_HELPER_IDLE: undefined,
      ...(transport === "mitogen" && { ANSIBLE_STRATEGY: "mitogen_linear", ANSIBLE_STRATEGY_PLUGINS: this.#mitogen }),
    };
    const inventory = transport === "muster" ? "muster.mesh.yml" : "ssh.json";
    return succeeded(await this.ansible.start(command, ["-i", inventory, ...args], env).finished);
  }

  #writeInventory(): void {
    const variables = (host: string): object => ({
      ansible_host: this.sshd.host,
      // Mitogen does not read it from ansible.cfg, and would go looking.
      ansible_python_interpreter: "/usr/bin/python3",
      ansible_ssh_args: this.sshOptions(host).join(" "),
    });
    const hosts = Object.fromEntries(this.hosts.map((host) => [host, variables(host)]));
    writeFileSync(join(this.ansible.dir, "ssh.json"), JSON.stringify({ all: { hosts } }));
  }
}

export function succeeded({ code, stdout, stderr }: Finished): string {
  if (code !== 0) throw new Error(`a command failed:\n${stdout.slice(-2000)}${stderr.slice(-2000)}`);
  return stdout;
}
