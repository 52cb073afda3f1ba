// The functions as the publisher describes them to callers. They come from the agent's own declarations, so a form
// cannot differ from what an agent accepts.
import { type FunctionInfo, isPasswordName, type Module, type ParameterInfo } from "@muster/protocol";
import { functionOf } from "../modules/function-of.ts";
import { builtins } from "./builtins.ts";
import type { MusterFunction } from "./function.ts";

export const builtinSignatures: readonly FunctionInfo[] = builtins.map(signatureOf);

/** `options` are those that the module documents. The agent passes them on without knowing them. */
export function moduleSignature(module: Module, options: readonly ParameterInfo[]): FunctionInfo {
  const signature = signatureOf(functionOf(module));
  // Ansible's documentation lists the positional argument as an option, which no call may name.
  const named = options.filter(({ name }) => name !== "free_form");
  const parameters = [...signature.parameters, ...named].map((parameter) => ({
    ...parameter,
    secret: module.noLog?.names.includes(parameter.name) ?? isPasswordName(parameter.name),
  }));
  return { ...signature, parameters };
}

function signatureOf({ name, summary, honoursCheck = false, parameters }: MusterFunction): FunctionInfo {
  const declared = Object.entries(parameters).filter(([, { type }]) => type !== "rest");
  return {
    name,
    summary,
    honoursCheck,
    parameters: declared.map(([key, { type, help, required = false, named }]) => ({
      name: key,
      type,
      help,
      required,
      positional: !named,
      choices: [],
      defaultText: "",
      secret: false,
    })),
    acceptsOthers: declared.length < Object.keys(parameters).length,
  };
}
