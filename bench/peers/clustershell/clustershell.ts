import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { debian, findProgram, type Recipe } from "@muster/dev/programs";
import { cleanEnv, runToEnd } from "../../../test/support/process.ts";
import { program } from "../../../test/support/programs.ts";
import { LibraryProcess } from "../library-process.ts";
import { type PeerTestbed, succeeded } from "../testbed.ts";

/** The Python that has ClusterShell. No test needs it, so it is not among the programs that CI fetches. */
const recipe: Recipe = {
  name: "clustershell",
  commands: [],
  probe: { args: ["-c", "import ClusterShell.CLI.Clush"] },
  sources: [
    debian({
      packages: ["python3", "python3-clustershell"],
      beside: /^(lib)?python3/,
      executable: "/usr/bin/python3",
      env: { PYTHONNOUSERSITE: "1" },
    }),
  ],
  advice: "run on Debian or Ubuntu, with apt sources that have python3-clustershell",
};

/** ClusterShell on a testbed's hosts, over the same master connections as Ansible has. */
export class ClusterShell {
  readonly #testbed: PeerTestbed;
  readonly #python: string;
  readonly #scp: string;
  readonly #sshConfig: string;
  // Debian compiles what it installs, and this copy is only unpacked.
  readonly #env = cleanEnv({ PYTHONDONTWRITEBYTECODE: undefined });

  private constructor(testbed: PeerTestbed, python: string, scp: string) {
    this.#testbed = testbed;
    this.#python = python;
    this.#scp = scp;
    this.#sshConfig = join(testbed.mesh.root, "ssh_config");
  }

  /** Returns once every host has its master connection. */
  static async on(testbed: PeerTestbed): Promise<ClusterShell> {
    const scp = join(dirname(await program("sshd")), "root/usr/bin/scp");
    const clusterShell = new ClusterShell(testbed, await findProgram(recipe, console.error), scp);
    // ssh puts the name of each host in place of %n.
    const settings = testbed.sshOptions("%n").filter((word) => word !== "-o");
    writeFileSync(clusterShell.#sshConfig, [`HostName=${testbed.sshd.host}`, ...settings, ""].join("\n"));
    await clusterShell.clush("true");
    return clusterShell;
  }

  /** Returns what it printed. */
  async clush(...args: string[]): Promise<string> {
    const settings = {
      ssh_options: `-F ${this.#sshConfig}`,
      // The original protocol, with no sftp to start.
      scp_path: `${this.#scp} -O -S ssh`,
    };
    const options = Object.entries(settings).flatMap(([name, value]) => ["-O", `${name}=${value}`]);
    const argv = ["-m", "ClusterShell.CLI.Clush", "--nostdin", "--maxrc", "-w", this.#hosts, ...options, ...args];
    return succeeded(await runToEnd(this.#python, argv, { env: this.#env }));
  }

  /** Copies a file into a new folder in `parent` for each host, since all log in as one user. */
  copy(source: string, parent: string, name: string): Promise<string> {
    this.#testbed.sshd.setProfile(`PATH=${dirname(this.#scp)}:$PATH; cd "$(mktemp -d -p ${parent})"`);
    return this.clush("--copy", source, "--dest", name);
  }

  /** Its requests are commands for the shell. It is stopped along with the mesh. */
  startLibrary(): LibraryProcess {
    const args = ["bench/peers/clustershell/run_task.py", this.#hosts, `-F ${this.#sshConfig}`];
    const library = new LibraryProcess(this.#python, args, this.#env);
    this.#testbed.mesh.track(library.process);
    return library;
  }

  get #hosts(): string {
    return this.#testbed.hosts.join(",");
  }
}
