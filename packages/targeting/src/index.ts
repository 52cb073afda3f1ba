export type { Candidate } from "./matches.ts";
export { parseTarget, type Target } from "./parse-target.ts";
export { selectMembers } from "./select-members.ts";
