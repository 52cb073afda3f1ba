import { type Json, quote } from "@muster/base";
import { invalid } from "@muster/protocol";
import { didYouMean } from "./did-you-mean.ts";
import { defineFunction } from "./function.ts";

export const factsFunctions = [
  defineFunction({
    name: "facts.get",
    summary: "Returns the member's facts, or one of them.",
    isBrief: true,
    honoursCheck: true,
    parameters: {
      key: { type: "text", help: "A fact's name. Colons reach inside it: ip_interfaces:eth0:0." },
      default: { type: "any", named: true, help: "Returned if there is no such fact. Without it, that is a failure." },
    },
    async run({ key, default: fallback }, { facts }) {
      let value: Json = facts.values;
      for (const segment of key === undefined ? [] : Object.hasOwn(value, key) ? [key] : key.split(":")) {
        const children: Map<string, Json> = new Map(typeof value === "object" && value ? Object.entries(value) : []);
        const child = children.get(segment);
        if (child === undefined && fallback !== undefined) return { value: fallback };
        if (child === undefined)
          throw invalid(`there is no fact ${quote(segment)}${didYouMean(segment, [...children.keys()])}`);
        value = child;
      }
      return { value };
    },
  }),

  defineFunction({
    name: "facts.refresh",
    summary: "Collects the facts again, rereads the facts file, gives them to the mesh and returns them.",
    honoursCheck: true,
    parameters: {},
    async run(_args, { facts }) {
      await facts.refresh();
      return { value: facts.values };
    },
  }),
];
