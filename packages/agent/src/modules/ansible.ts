import type { JsonObject } from "@muster/base";
import type { Module } from "@muster/protocol";
import type { ModuleCall } from "../command/spawn-options.ts";
import { defineFunction, type MusterFunction } from "../functions/function.ts";
import type { Parameters } from "../functions/parameters.ts";
import { invalidArguments } from "../run-failure.ts";

const namedParameters = { options: { type: "rest", named: true, help: "The module's options." } } as const;
const freeFormParameter = { free_form: { type: "words", help: "The command." } } as const;

export function ansibleFunction(module: Module, style: ModuleCall["style"]): MusterFunction {
  const { name, summary, entry, honoursCheck, freeForm } = module;
  return defineFunction<Parameters>({
    name,
    summary,
    honoursCheck,
    parameters: freeForm ? { ...freeFormParameter, ...namedParameters } : namedParameters,
    async run(given, { host, bundles, check, diff }) {
      const { options, free_form: words } = given as { options: JsonObject; free_form?: string[] };
      const internal = Object.keys(options).find((key) => key.startsWith("_ansible_"));
      if (internal !== undefined) throw invalidArguments(`${internal} is Ansible's own, and a job cannot set it`);
      const args = words ? { ...options, _raw_params: words.join(" ") } : options;
      const files = { bundles: module.bundles, bundleDir: await bundles.fetch(module.bundles) };
      return { exit: await host.spawn([], { module: { name, style, entry, ...files, args, check, diff } }) };
    },
  });
}
