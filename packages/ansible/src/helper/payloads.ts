import { encodeBundle, type Files } from "@muster/protocol";
import { sha256Of } from "@muster/transfer";
import { unzipSync } from "fflate";
import { coreLibrary } from "../core-library.ts";

export interface Bundle {
  readonly sha256: string;
  readonly bytes: Buffer;
}

const maxCachedPayloads = 256;

/** Ansible generates these files for each payload, so they differ from the installed ones. */
const generatedFiles = ["ansible/__init__.py", "ansible/module_utils/__init__.py"];

/**
 * Turns the zip in a task's payload into bundles. The zip differs from one playbook run to the next and
 * the bundles do not, so a member fetches a module once, and Ansible's module_utils once for all.
 */
export class Payloads {
  readonly #libraries = new Map<string, { readonly files: Files; readonly bundle: Bundle }>();
  readonly #split = new Map<string, readonly Bundle[] | undefined>();

  /**
   * Returns undefined if the task replaces one of Ansible's own module_utils, which a warm parent has imported already.
   */
  bundlesOf(zipBase64: Buffer, ansibleFolder: string): readonly Bundle[] | undefined {
    const key = `${sha256Of(zipBase64)} ${ansibleFolder}`;
    if (!this.#split.has(key)) {
      if (this.#split.size >= maxCachedPayloads) this.#split.clear();
      this.#split.set(key, this.#unzip(Buffer.from(zipBase64.toString("latin1"), "base64"), ansibleFolder));
    }
    return this.#split.get(key);
  }

  #unzip(zip: Buffer, ansibleFolder: string): Bundle[] | undefined {
    const library = this.#libraryIn(ansibleFolder);
    const own = new Map<string, Buffer>();
    for (const [path, bytes] of Object.entries(unzipSync(zip))) {
      const shared = library.files.get(path);
      if (shared === undefined) own.set(path, Buffer.from(bytes));
      else if (!shared.equals(bytes) && !generatedFiles.includes(path)) return undefined;
    }
    return [bundleOf(own), library.bundle];
  }

  #libraryIn(folder: string): { readonly files: Files; readonly bundle: Bundle } {
    const known = this.#libraries.get(folder);
    if (known) return known;
    const files = coreLibrary(folder);
    const library = { files, bundle: bundleOf(files) };
    this.#libraries.set(folder, library);
    return library;
  }
}

function bundleOf(files: Files): Bundle {
  const bytes = encodeBundle(files);
  return { sha256: sha256Of(bytes), bytes };
}
