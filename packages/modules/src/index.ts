export * from "./ansible-yaml.ts";
export * from "./bundler.ts";
export * from "./documentation.ts";
export * from "./folders.ts";
export * from "./module-file.ts";
export * from "./own-module.ts";
export * from "./planners.ts";
