export * from "./chunks.ts";
export * from "./compression.ts";
export * from "./depot.ts";
export type * from "./file-system.ts";
export * from "./local-files.ts";
export { toBytes } from "./names.ts";
export * from "./pack.ts";
export * from "./resolve-links.ts";
export * from "./unpack.ts";
