export * from "./diff-lines.ts";
export * from "./fold-ids.ts";
export * from "./job-arguments.ts";
export * from "./module-verdict.ts";
export * from "./plain-text.ts";
export * from "./step-cell.ts";
export * from "./words.ts";
