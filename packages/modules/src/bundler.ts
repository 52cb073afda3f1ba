import { encodeBundle, type Files, type Module } from "@muster/protocol";
import { sha256Of } from "@muster/transfer";

/** What `mesh.modules.put` takes. */
export interface Source {
  readonly name: string;
  readonly modules: readonly Module[];
  readonly bundles: readonly Buffer[];
}

/** Keeps the bundles that are made for one source. */
export class Bundler {
  readonly #made = new Map<string, Buffer>();

  /** Makes a bundle of the files, and returns the bundle's hash. */
  add(files: Files): string {
    const bundle = encodeBundle(files);
    const sha256 = sha256Of(bundle);
    this.#made.set(sha256, bundle);
    return sha256;
  }

  /** The size of each bundle that these modules use and that was made here, by its hash. */
  sizesFor(modules: readonly Module[]): Record<string, number> {
    const used = modules.flatMap(({ bundles }) => bundles).filter((sha256) => this.#made.has(sha256));
    return Object.fromEntries(used.map((sha256) => [sha256, this.#made.get(sha256)?.length ?? 0]));
  }

  /** A source of these modules, with only the bundles that they use. */
  sourceOf(name: string, modules: readonly Module[]): Source {
    const used = new Set(modules.flatMap(({ bundles }) => bundles));
    return { name, modules, bundles: [...used].flatMap((sha256) => this.#made.get(sha256) ?? []) };
  }
}
