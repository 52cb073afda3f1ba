// Module hooks with which Node loads a reactor's file wherever it lies, and in TypeScript too.
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { fileURLToPath } from "node:url";
import { readTextFile } from "@muster/protocol";
import { transform } from "esbuild";

/** The command's own copies, so that the file fills the registry that the command reads. */
const provided = new Map([
  ["muster-mesh", "client.js"],
  ["muster-mesh/reactor", "reactor.js"],
]);

let entry = "";

export const initialize: InitializeHook<string> = (url) => {
  entry = url;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  const built = provided.get(specifier);
  if (built) return { url: new URL(built, import.meta.url).href, shortCircuit: true };
  try {
    return await next(specifier, context);
  } catch (error) {
    if (!specifier.startsWith(".")) throw error;
    // TypeScript lets "./util" and "./util.js" mean util.ts.
    return Promise.resolve(next(`${specifier.replace(/\.js$/, "")}.ts`, context)).catch(() => Promise.reject(error));
  }
};

export const load: LoadHook = async (url, context, next) => {
  const isTypeScript = /^file:.*\.m?ts$/.test(url);
  if (!isTypeScript && url !== entry) return next(url, context);
  const sourcefile = fileURLToPath(url);
  const options = { sourcefile, format: "esm", target: "node20", sourcemap: "inline", keepNames: true } as const;
  const { code } = await transform(readTextFile(sourcefile), { ...options, loader: isTypeScript ? "ts" : "js" });
  return { format: "module", source: code, shortCircuit: true };
};
