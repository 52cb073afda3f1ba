export { buildIdOf, packageJsonIn } from "./files.ts";
export type { Manifest } from "./manifest.ts";
export { type PackOptions, packRelease, whyNotPortable } from "./pack.ts";
export { type ArchiveSummary, readArchive } from "./read-archive.ts";
