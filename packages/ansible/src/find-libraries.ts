import { messageOf } from "@muster/base";
import type { Mesh } from "@muster/client";
import { type Bundler, ImportedMarks, type ModuleUtils, noMarks } from "@muster/modules";
import { type Files, MusterError } from "@muster/protocol";
import { findInstallation } from "./installation.ts";
import { collectionsNamedIn, Libraries } from "./libraries.ts";

/**
 * The secrets among the arguments that Ansible's own module_utils declare, in `urls` and `api`. A synced bundle cannot
 * be read back to find them.
 */
const markedInCoreUtils = ["url_password", "api_password"];

/**
 * Finds the module_utils for a user's own module. Those that were synced to the mesh are preferred: they need no
 * Ansible on this machine, and members already have them.
 */
export async function findLibraries(mesh: Mesh, sources: Files, bundler: Bundler): Promise<ModuleUtils> {
  const needsOnlyCore = collectionsNamedIn(sources).length === 0;
  const synced = needsOnlyCore && (await mesh.modules.get("ansible.builtin.ping"))?.bundles.at(-1);
  if (synced) {
    return {
      bundlesFor: (own) => [bundler.add(own), synced],
      marksFor: (own, path) => [
        ...new ImportedMarks().of(path, own.get(path) ?? Buffer.alloc(0), (util) => own.get(util)),
        { ...noMarks, secret: markedInCoreUtils },
      ],
    };
  }
  const installation = await findInstallation().catch((cause: unknown) => {
    throw new MusterError("FAILED_PRECONDITION", `the module imports Ansible's module_utils, and ${messageOf(cause)}`);
  });
  return new Libraries(installation, bundler);
}
