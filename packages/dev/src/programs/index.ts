export { type CondaProgram, condaForge } from "./conda-forge.ts";
export { type DebianProgram, debian } from "./debian.ts";
export { findProgram } from "./find-program.ts";
export type { OnProgress, Probe, Recipe, Source } from "./recipe.ts";
export { findRedis, redis } from "./redis.ts";
