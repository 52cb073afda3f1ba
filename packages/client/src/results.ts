// For the HTTP gateway, whose result lines must be the library's own. The package does not export this file.
export { ResultAssembler } from "./job-events.ts";
export { toJob } from "./jobs.ts";
