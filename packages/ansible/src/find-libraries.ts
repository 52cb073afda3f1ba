import { messageOf } from "@muster/base";
import type { Mesh } from "@muster/client";
import type { Bundler, BundleWithLibraries } from "@muster/modules";
import { type Files, MusterError } from "@muster/protocol";
import { findInstallation } from "./installation.ts";
import { collectionsNamedIn, Libraries } from "./libraries.ts";

/**
 * Finds the module_utils for a user's own module. Those that were synced to the mesh are preferred: they need no
 * Ansible on this machine, and members already have them.
 */
export async function findLibraries(mesh: Mesh, sources: Files, bundler: Bundler): Promise<BundleWithLibraries> {
  const needsOnlyCore = collectionsNamedIn(sources).length === 0;
  const synced = needsOnlyCore && (await mesh.modules.get("ansible.builtin.ping"))?.bundles.at(-1);
  if (synced) return (own) => [bundler.add(own), synced];
  const installation = await findInstallation().catch((cause: unknown) => {
    throw new MusterError("FAILED_PRECONDITION", `the module imports Ansible's module_utils, and ${messageOf(cause)}`);
  });
  const libraries = new Libraries(installation, bundler);
  return (own) => libraries.bundlesFor(own);
}
