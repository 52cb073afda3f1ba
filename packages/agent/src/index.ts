export { type AgentOptions, runAgent } from "./agent.ts";
export { lockFile } from "./lock.ts";
