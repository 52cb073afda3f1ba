export { findLibraries } from "./find-libraries.ts";
export { syncAnsible } from "./sync.ts";
