export { findLibraries } from "./find-libraries.ts";
export { readAnsible } from "./sync.ts";
