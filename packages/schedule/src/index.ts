export * from "./slots.ts";
export * from "./timing.ts";
