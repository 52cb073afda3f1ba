import { execFile } from "node:child_process";
import { basename, delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { excerpt } from "@muster/base";
import { namesIn } from "@muster/modules";
import { childEnvironment, hasCode, MusterError } from "@muster/protocol";
import { Collection, coreName } from "./collection.ts";

/** The user's own Ansible. */
export interface Installation {
  readonly version: string;
  readonly core: Collection;
  /** By name, with `ansible.builtin` among them. */
  readonly collections: ReadonlyMap<string, Collection>;
}

/** Asks the `ansible` on PATH where Ansible and its collections are, so that the user's configuration applies. */
export async function findInstallation(): Promise<Installation> {
  const [versionText, listed] = await Promise.all([outputOf("ansible", "--version"), foldersKnownToGalaxy()]);
  const field = (name: string): string => new RegExp(`^\\s*ansible ${name} = (.*)$`, "m").exec(versionText)?.[1] ?? "";
  const version = /\[core (\S+)\]/.exec(versionText)?.[1];
  const folder = field("python module location");
  if (!version || !folder) {
    const first = excerpt(versionText.split("\n")[0] ?? "", 100);
    throw new MusterError("FAILED_PRECONDITION", `muster needs ansible-core 2.14 or later, and found: ${first}`);
  }

  const core = new Collection(coreName, folder);
  const collections = new Map([[coreName, core]]);
  for (const searchPath of [...field("collection location").split(delimiter), dirname(folder), ...listed]) {
    const root = basename(searchPath) === "ansible_collections" ? searchPath : join(searchPath, "ansible_collections");
    for (const namespace of namesIn(root)) {
      for (const name of namesIn(join(root, namespace))) {
        const full = `${namespace}.${name}`;
        // As in Ansible, the first collection of a name hides later ones.
        if (!/^\w+\.\w+$/.test(full) || collections.has(full)) continue;
        collections.set(full, new Collection(full, join(root, namespace, name)));
      }
    }
  }
  return { version, core, collections };
}

/** ansible-galaxy also searches Python's own path. It fails if there is no collection at all. */
function foldersKnownToGalaxy(): Promise<string[]> {
  return outputOf("ansible-galaxy", "collection", "list", "--format", "json")
    .then((listing) => Object.keys(JSON.parse(listing)))
    .catch(() => []);
}

async function outputOf(program: string, ...args: string[]): Promise<string> {
  try {
    const env = childEnvironment({ ANSIBLE_FORCE_COLOR: "0" });
    return (await promisify(execFile)(program, args, { env, maxBuffer: 16 * 1024 * 1024 })).stdout;
  } catch (cause) {
    const lastLine = (cause as { stderr?: string }).stderr?.trim().split("\n").at(-1);
    const problem = hasCode(cause, "ENOENT")
      ? `there is no ${program} on PATH: install ansible-core 2.14 or later`
      : `\`${program} ${args.join(" ")}\` failed: ${lastLine}`;
    throw new MusterError("FAILED_PRECONDITION", problem, { cause });
  }
}
