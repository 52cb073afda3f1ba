// Module hooks with which Node loads a reactor's file wherever it lies, and in TypeScript too.
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";
import { readTextFile } from "@muster/protocol";
import { transform } from "esbuild";
import { provided } from "./provided.ts";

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
    // As in TypeScript, "./util" and "./util.js" may mean util.ts.
    for (const ending of [".ts", ".js", "/index.ts", "/index.js"]) {
      try {
        return await next(specifier.replace(/\.js$|\/$/, "") + ending, context);
      } catch {}
    }
    throw error;
  }
};

/** A file of the user's is CommonJS or a module by what it says, whatever package.json lies above it. */
export const load: LoadHook = async (url, context, next) => {
  if (!url.startsWith("file:")) return next(url, context);
  const sourcefile = fileURLToPath(url);
  const isOwn = !url.includes("/node_modules/") && !url.startsWith(new URL(".", import.meta.url).href);
  const isTypeScript = /\.[cm]?ts$/.test(sourcefile);
  if (isOwn && sourcefile.endsWith(".json"))
    return { format: "json", source: readTextFile(sourcefile), shortCircuit: true };
  if (!isTypeScript && url !== entry && !(isOwn && sourcefile.endsWith(".js"))) return next(url, context);
  const text = readTextFile(sourcefile);
  if (!isTypeScript && isCommonJs(text) && context.format !== "module")
    return next(url, { ...context, format: "commonjs" });
  const options = { sourcefile, format: "esm", target: "node20", sourcemap: "inline", keepNames: true } as const;
  const { code } = await transform(text, { ...options, loader: isTypeScript ? "ts" : "js" });
  return { format: "module", source: code, shortCircuit: true };
};

function isCommonJs(text: string): boolean {
  try {
    compileFunction(text);
    return true;
  } catch {
    return false;
  }
}
