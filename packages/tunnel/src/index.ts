export * from "./caller.ts";
export * from "./endpoint.ts";
