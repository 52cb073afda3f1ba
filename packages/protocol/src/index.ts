export * from "./error.ts";
export * from "./limits.ts";
