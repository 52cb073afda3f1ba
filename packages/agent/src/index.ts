export { type AgentOptions, runAgent } from "./agent.ts";
export { builtins } from "./functions/builtins.ts";
export { lockFile } from "./lock.ts";
