import type { Module } from "@muster/protocol";
import type { ModuleCall } from "../command/spawn-options.ts";
import type { MusterFunction } from "../functions/function.ts";
import { RunFailure } from "../run-failure.ts";
import { ansibleFunction } from "./ansible.ts";
import { javascriptFunction } from "./javascript.ts";
import { scriptFunction } from "./script.ts";

const ansibleStyles: Partial<Record<Module["style"], ModuleCall["style"]>> = {
  MODULE_STYLE_BINARY: "binary",
  MODULE_STYLE_NEW: "new",
  MODULE_STYLE_JSON_ARGS: "json_args",
  MODULE_STYLE_WANT_JSON: "want_json",
  MODULE_STYLE_OLD: "old",
};

/** Makes a function of a module that came with an order. */
export function functionOf(module: Module): MusterFunction {
  if (module.style === "MODULE_STYLE_JAVASCRIPT") return javascriptFunction(module);
  if (module.style === "MODULE_STYLE_SCRIPT") return scriptFunction(module);
  const style = ansibleStyles[module.style];
  if (style) return ansibleFunction(module, style);
  throw new RunFailure("agent_too_old", `this agent is too old for a module like ${module.name}: upgrade it`);
}
