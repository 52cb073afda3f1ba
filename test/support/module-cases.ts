import type { JsonObject } from "@muster/client";

export interface ModuleCase {
  /** Builtin, unless it has a dot. */
  readonly module: string;
  readonly args: JsonObject;
  readonly check?: true;
  readonly fails?: true;
  /** Its result is compared in these keys alone. Default: all but those that always differ. */
  readonly keys?: readonly string[];
}

interface Setting {
  /** The folder that is compared afterwards. It is empty at first. */
  readonly dir: string;
  /** Holds `repo`, `archive.tar` and `bin`. */
  readonly given: string;
  readonly url: string;
  /** A name for a user and a group, if the tests may make them. */
  readonly account: string | undefined;
}

const hostKey = "host.example ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";

/** Calls to be made in order, each building on those before. */
export function moduleCases({ dir, given, url, account }: Setting): ModuleCase[] {
  const path = `${dir}/etc/app.conf`;
  const cases: [string, JsonObject, Partial<ModuleCase>?][] = [
    ["ping", { data: "hello" }],
    ["file", { path: `${dir}/etc`, state: "directory", mode: "0750" }],
    ["file", { path: `${dir}/absent`, state: "file" }, { fails: true }],
    ["copy", { dest: path, content: "one\ntwo é\n", mode: "0640" }, { keys: ["changed", "checksum", "mode", "size"] }],
    ["copy", { dest: path, content: "one\ntwo é\n", mode: "0640" }, { keys: ["changed", "checksum", "mode", "size"] }],
    ["copy", { dest: path, content: "one\ntwo é\n", mode: "0600" }, { check: true, keys: ["changed"] }],
    ["copy", { src: path, dest: `${dir}/etc/copy.conf`, remote_src: true }],
    ["file", { src: path, dest: `${dir}/link`, state: "link" }],
    ["lineinfile", { path, line: "three" }],
    ["lineinfile", { path, line: "never" }, { check: true }],
    ["blockinfile", { path, block: "a\nb" }],
    ["replace", { path, regexp: "^t(w)o", replace: "\\1" }],
    ["stat", { path }],
    ["find", { paths: `${dir}/etc`, patterns: "app.*" }],
    ["slurp", { src: path }],
    ["assemble", { src: `${dir}/etc`, dest: `${dir}/whole` }],
    ["command", { argv: ["cat", path] }],
    ["command", { cmd: "touch made", chdir: dir, creates: "made" }],
    ["command", { cmd: "false" }, { fails: true }],
    ["shell", { cmd: "cat | tr a-z A-Z > loud; echo done >&2", stdin: "quiet", chdir: dir }],
    ["tempfile", { path: given }, { keys: ["changed", "mode", "state"] }],
    ["unarchive", { src: `${given}/archive.tar`, dest: dir, remote_src: true }],
    ["git", { repo: `${given}/repo`, dest: `${dir}/clone` }],
    ["get_url", { url, dest: `${dir}/got`, mode: "0644" }],
    ["uri", { url, method: "POST", body: { a: [1] }, body_format: "json", return_content: true }],
    ["uri", { url, status_code: 201 }, { fails: true }],
    ["wait_for", { path, search_regex: "three" }],
    ["known_hosts", { path: `${dir}/known_hosts`, name: "host.example", key: hostKey }],
    ["getent", { database: "passwd", key: "root" }],
    ["setup", { gather_subset: ["!all", "!min", "distribution", "pkg_mgr", "user", "platform"] }],
    ["package_facts", { manager: "apt" }],
    ["apt", { name: "dpkg", state: "present" }, { check: true }],
    ["package", { name: "dpkg", state: "present" }, { check: true }],
    ["dpkg_selections", { name: "dpkg", selection: "hold" }, { check: true }],
    ["debconf", { name: "muster-absent" }],
    ["yum_repository", { name: "r", description: "R", baseurl: url, reposdir: dir }],
    ["service", { name: "muster-absent", state: "started" }, { fails: true }],
    ["sysvinit", { name: "muster-absent", state: "started" }, { fails: true }],
    ["cron", { name: "n", job: "true", minute: "5", user: "root", cron_file: `${dir}/crontab` }],
    ["acme.tools.stamp", { path: `${dir}/stamp`, text: "hi" }],
  ];
  if (account) {
    cases.push(
      ["group", { name: account, gid: 61_234 }],
      ["user", { name: account, uid: 61_234, group: account, home: `${dir}/home`, create_home: false }],
      ["getent", { database: "passwd", key: account }],
      ["user", { name: account, state: "absent" }],
      ["group", { name: account, state: "absent" }],
    );
  }
  return cases.map(([module, args, more]) => ({ module, args, ...more }));
}
