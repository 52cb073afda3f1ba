export * from "./asciicast.ts";
export * from "./caller.ts";
export * from "./endpoint.ts";
