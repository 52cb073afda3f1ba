import type { Reason } from "@muster/protocol";
import { documentationFile, type Module } from "@muster/protocol";
import type { Bundles } from "../modules/bundle-cache.ts";
import { functionOf } from "../modules/function-of.ts";
import { RunFailure } from "../run-failure.ts";
import { didYouMean } from "./did-you-mean.ts";
import { defineFunction, type MusterFunction } from "./function.ts";
import { usageOf } from "./parameters.ts";

export function findFunction(
  functions: readonly MusterFunction[],
  name: string,
  reason: Reason = "no_such_function",
): MusterFunction {
  const found = functions.find((known) => known.name === name);
  if (found) return found;
  const names = functions.map((known) => known.name);
  throw new RunFailure(reason, `there is no function ${name}${didYouMean(name, names)}`);
}

export const sysFunctions = [
  defineFunction({
    name: "job.running",
    summary: "Lists the other runs that are under way on the member.",
    honoursCheck: true,
    parameters: {},
    onGateway: true,
    run: async (_args, { otherRuns }) => ({ value: otherRuns() }),
  }),

  defineFunction({
    name: "context.reset",
    summary: "Closes the connection to a context, and to those reached through it. Their runs under way are lost.",
    parameters: {},
    onGateway: true,
    run: async (_args, { resetContext }) => ({ value: { closed: resetContext() } }),
  }),

  defineFunction({
    name: "sys.functions",
    summary: "Lists the member's functions.",
    honoursCheck: true,
    parameters: {},
    run: async (_args, { functions, catalogue }) => ({
      value: [...functions, ...catalogue].map(({ name }) => name).sort(),
    }),
  }),

  defineFunction({
    name: "sys.doc",
    summary: "Explains functions and their parameters.",
    honoursCheck: true,
    parameters: {
      name: { type: "text", help: "A function, or the part before a dot. Default: all that are built in." },
    },
    async run({ name }, { functions, catalogue, bundles }) {
      if (catalogue.length > 0)
        return {
          value: (await Promise.all(catalogue.map((module) => documentationOfModule(module, bundles)))).join(""),
        };
      const family = functions.filter((known) => name === undefined || known.name.startsWith(`${name}.`));
      const chosen = family.length > 0 ? family : [findFunction(functions, name ?? "", "function_failed")];
      return { value: chosen.map(documentationOf).join("\n") };
    },
  }),
];

function documentationOf(known: MusterFunction): string {
  const width = Math.max(0, ...Object.keys(known.parameters).map((key) => key.length));
  const parameters = Object.entries(known.parameters).map(([key, { help }]) => `    ${key.padEnd(width)}  ${help}\n`);
  return `${usageOf(known)}\n  ${known.summary}\n${parameters.join("")}`;
}

async function documentationOfModule(module: Module, bundles: Bundles): Promise<string> {
  const {
    name,
    summary,
    refusal,
    style,
    bundles: [ownBundle],
  } = module;
  if (refusal) return `${name} ${refusal}\n`;
  if (style === "MODULE_STYLE_JAVASCRIPT") return documentationOf(functionOf(module));
  const options = ownBundle && (await bundles.read(ownBundle)).get(documentationFile);
  return `${ownBundle ? usageOf(functionOf(module)) : name}\n  ${summary}\n${options ?? ""}`;
}
