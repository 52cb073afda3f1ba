import { defineFunction } from "./function.ts";

export const testFunctions = [
  defineFunction({
    name: "test.ping",
    summary: "Returns true, to show that the member takes jobs.",
    isBrief: true,
    honoursCheck: true,
    parameters: {},
    run: async () => ({ value: true }),
  }),

  defineFunction({
    name: "test.echo",
    summary: "Returns what it is given.",
    isBrief: true,
    honoursCheck: true,
    parameters: { text: { type: "any", required: true, help: "Any text." } },
    run: async ({ text }) => ({ value: text }),
  }),

  defineFunction({
    name: "test.sleep",
    summary: "Waits, in a process, so that it behaves like any long command.",
    honoursCheck: true,
    parameters: { length: { type: "duration", required: true, help: "Seconds, or a duration such as 500ms or 2m." } },
    run: async ({ length }, { host }) => ({ exit: await host.spawn(["sleep", (length / 1000).toFixed(3)]) }),
  }),
];
