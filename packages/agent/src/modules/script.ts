import { formatBytes, type JsonObject, quote } from "@muster/base";
import { limits, type Module } from "@muster/protocol";
import { defineFunction, type MusterFunction } from "../functions/function.ts";
import { interpreterOf, runProgram } from "../functions/run-program.ts";
import { invalidArguments } from "../run-failure.ts";

/** With this before it, no argument can be a variable that a shell or the loader acts on, such as PATH. */
const prefix = "MUSTER_ARG_";

/** A plain script. Its exit code and its output are the result. */
export function scriptFunction({ name, summary, entry, bundles: [ownBundle = ""] }: Module): MusterFunction {
  return defineFunction({
    name,
    summary,
    parameters: {
      args: { type: "words", help: "The script's arguments." },
      options: { type: "rest", named: true, help: `Each becomes the variable ${prefix}KEY.` },
    },
    async run({ args = [], options = {} }, context) {
      const { host, bundles } = context;
      const env = variablesOf(options);
      const path = await host.scratch("script");
      await host.write(path, [(await bundles.read(ownBundle)).get(entry) ?? Buffer.alloc(0)], { mode: 0o700 });
      return runProgram(context, [...(await interpreterOf(host, path)), path, ...args], env);
    },
  });
}

export function variablesOf(named: JsonObject): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const [key, value] of Object.entries(named)) {
    const variable = prefix + key.toUpperCase();
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const refused = (problem: string): Error => invalidArguments(`the argument ${quote(key)} ${problem}`);
    if (!/^\w+$/.test(key)) throw refused("needs a name of letters, digits and _");
    if (variable in variables) throw refused(`is given twice, since both spellings would be ${variable}`);
    if (text.includes("\0")) throw refused("holds a NUL character");
    if (Buffer.byteLength(`${variable}=${text}`) >= limits.variableBytes)
      throw refused(`is over Linux's limit of ${formatBytes(limits.variableBytes)} for a variable`);
    variables[variable] = text;
  }
  return variables;
}
