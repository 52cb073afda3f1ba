export { readOwnModule } from "./own-module.ts";
export { readAnsible } from "./sync.ts";
