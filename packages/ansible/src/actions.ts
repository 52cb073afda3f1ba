// An action plugin is the half of a task that Ansible runs on its controller. A job has no controller. So for each of
// Ansible's own action plugins, this file has either an adapter, which does that half on the member, or advice on what
// to use instead.
import backend from "../adapters/backend.py";
import command from "../adapters/command.py";
import copy from "../adapters/copy_content.py";
import memberFiles from "../adapters/member_files.py";

/** For adapters/backend.py. */
export interface BackendChoice {
  /** `option` is the argument that names a back end. If the job does not give it, the fact `fact` does. */
  readonly option: string;
  readonly fact: string;
  /** For each back end, the modules that implement it. The first that is installed is used. */
  readonly backends: Readonly<Record<string, readonly string[]>>;
}

export interface Adaptation {
  /** Python that defines `adapt(call)`. See module_call.py in the agent. */
  readonly adapter: string;
  /** Set if the code of another module is what runs. */
  readonly runs?: string;
  readonly freeForm?: true;
  readonly choice?: BackendChoice;
}

const builtin = (...names: string[]): string[] => names.map((name) => `ansible.builtin.${name}`);
const general = (names: string): BackendChoice["backends"] =>
  Object.fromEntries(names.split(" ").map((name) => [name, [`community.general.${name}`]]));

const dnf = builtin("dnf");
const redHat = { yum: builtin("yum", "dnf"), yum4: dnf, dnf, dnf4: dnf, dnf5: builtin("dnf5") };
const yumOrDnf = { adapter: backend, choice: { option: "use_backend", fact: "pkg_mgr", backends: redHat } };

const packageManagers = {
  apt: builtin("apt"),
  ...redHat,
  ...general("apk apt_rpm opkg pacman portage swupd urpmi xbps zypper"),
};

const serviceManagers = {
  systemd: builtin("systemd"),
  sysvinit: builtin("sysvinit"),
  ...general("openwrt_init runit svc"),
  otherwise: builtin("service"),
};

export const adaptations: ReadonlyMap<string, Adaptation> = new Map<string, Adaptation>([
  ["command", { adapter: command, freeForm: true }],
  ["shell", { adapter: command, freeForm: true, runs: "command" }],
  ["copy", { adapter: copy }],
  ["assemble", { adapter: memberFiles }],
  ["unarchive", { adapter: memberFiles }],
  ["uri", { adapter: memberFiles }],
  ["dnf", yumOrDnf],
  ["yum", yumOrDnf],
  [
    "package",
    { adapter: backend, runs: "setup", choice: { option: "use", fact: "pkg_mgr", backends: packageManagers } },
  ],
  ["service", { adapter: backend, choice: { option: "use", fact: "service_mgr", backends: serviceManagers } }],
]);

const inAPlaybook = "a playbook over the mesh (see `muster ansible path --help`)";

const alternatives = new Map([
  ["template", `\`muster push\` for a finished file, ansible.builtin.copy with content=, or ${inAPlaybook}`],
  ["fetch", "`muster pull`"],
  ["script", "cmd.script"],
  ["raw", "`muster sh`"],
  ["reboot", `\`muster sh TARGET 'shutdown -r +1'\`, or ${inAPlaybook}`],
  ["gather_facts", "ansible.builtin.setup"],
  ["wait_for_connection", "test.ping with --wait-online"],
  ["pause", "test.sleep"],
  ["debug", "test.echo"],
  ["async_status", "--async and `muster job watch`"],
  ["async_wrapper", "--async and `muster job watch`"],
]);

/** Completes a sentence that begins with the module's name. */
export function refusalOf(builtinName = ""): string {
  return `is an action plugin, which runs on Ansible's controller: use ${alternatives.get(builtinName) ?? inAPlaybook}`;
}

export function hasAdvice(builtinName: string): boolean {
  return alternatives.has(builtinName);
}
