export * from "./execution/index.ts";
export { type Checked, checkRunbook, parseRunbook } from "./format/parse-runbook.ts";
export { jsonSchema } from "./format/schema.ts";
export { bindParameters, type ParameterValues } from "./parameters.ts";
export { actionsOf, filesOf, type Runbook, type Stage } from "./runbook.ts";
