import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { musterPath } from "./muster.ts";
import { cleanEnv, type Finished, Process } from "./process.ts";
import { program } from "./programs.ts";
import { librariesBeside } from "./unpacked.ts";

export const ansibleReleases = ["debian-ansible", "newest-ansible"] as const;

const commands = {
  ansible: "adhoc",
  "ansible-playbook": "playbook",
  "ansible-galaxy": "galaxy",
  "ansible-inventory": "inventory",
};

/** One release of Ansible, with a home of its own in `dir` and nothing of the developer's configuration. */
export class Ansible {
  readonly dir: string;
  /** The Python that it runs in. */
  readonly python: string;
  /** With this, `ansible` is on PATH and finds muster's collection, and the mesh in `meshDir`. */
  readonly env: NodeJS.ProcessEnv;

  private constructor(dir: string, python: string, meshDir: string) {
    this.dir = dir;
    this.python = python;
    // Ansible imports cryptography, which loads one of these.
    const sslModules = join(librariesBeside(python), "ossl-modules");
    this.env = cleanEnv({
      ...(existsSync(sslModules) && { OPENSSL_MODULES: sslModules }),
      PATH: [join(dir, "bin"), process.env.PATH].join(delimiter),
      // Debian compiles what it installs, and this copy is only unpacked.
      PYTHONDONTWRITEBYTECODE: undefined,
      LC_ALL: "C.UTF-8",
      ANSIBLE_HOME: join(dir, "home"),
      ANSIBLE_CONFIG: join(dir, "ansible.cfg"),
      ANSIBLE_COLLECTIONS_PATH: [join(musterPath, "../ansible"), join(dir, "collections")].join(delimiter),
      XDG_RUNTIME_DIR: dir,
      XDG_CACHE_HOME: join(dir, "cache"),
      MUSTER_DIR: meshDir,
      MUSTER_HELPER_IDLE: "3s",
    });
  }

  static async install(release: (typeof ansibleReleases)[number], dir: string, meshDir: string): Promise<Ansible> {
    const python = await program(release);
    mkdirSync(join(dir, "bin"), { recursive: true });
    for (const [name, module] of Object.entries(commands)) {
      const start = `import sys, ansible.cli.${module} as cli; sys.argv[0] = "${name}"; cli.main()`;
      writeFileSync(join(dir, "bin", name), `#!/bin/sh\nexec '${python}' -c '${start}' "$@"\n`, {
        mode: 0o755,
      });
    }
    const membersPython = existsSync("/usr/bin/python3") ? "/usr/bin/python3" : await program("python3");
    // Ansible looks for a task's result every millisecond. The benchmark leaves that as it is.
    const polling = process.env.VITEST ? "internal_poll_interval = 0.01\n" : "";
    writeFileSync(join(dir, "ansible.cfg"), `[defaults]\ninterpreter_python = ${membersPython}\n${polling}`);
    writeFileSync(join(dir, "muster.mesh.yml"), "plugin: muster.mesh.members\n");
    return new Ansible(dir, python, meshDir);
  }

  start(command: keyof typeof commands, args: readonly string[], env: NodeJS.ProcessEnv = {}): Process {
    return new Process(join(this.dir, "bin", command), args, {
      cwd: this.dir,
      env: { ...this.env, ...env },
      detached: true,
    });
  }

  /** Starts a play of these tasks, on the mesh's inventory. */
  play(hosts: string, tasks: readonly object[], keywords: object = {}, ...args: string[]): Process {
    const path = join(this.dir, `${randomUUID()}.yml`);
    writeFileSync(path, JSON.stringify([{ hosts, gather_facts: false, tasks, ...keywords }]));
    return this.start("ansible-playbook", ["-i", "muster.mesh.yml", path, ...args]);
  }

  /** The muster command, where it finds this Ansible. */
  muster(...args: string[]): Promise<Finished> {
    return new Process(process.execPath, [musterPath, ...args], { env: this.env }).finished;
  }
}

/** The counts at the end of a playbook's output, by host. */
export function recapOf(output: string): Record<string, string> {
  const lines = output.slice(output.indexOf("PLAY RECAP")).matchAll(/^(\S+)\s+: (ok=.*)$/gm);
  return Object.fromEntries([...lines].map(([, host, counts = ""]) => [host, counts.trim().replace(/\s+/g, " ")]));
}
