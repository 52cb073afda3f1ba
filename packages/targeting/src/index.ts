export { checkedScope } from "./checked-scope.ts";
export { factAt } from "./fact-at.ts";
export type { Candidate } from "./matches.ts";
export { checkTargetSyntax, idsNamedBy, parseTarget, type Target } from "./parse-target.ts";
export { selectMembers } from "./select-members.ts";
export { findUnknownKeys, type KeyUse, useOfFact } from "./unknown-keys.ts";
