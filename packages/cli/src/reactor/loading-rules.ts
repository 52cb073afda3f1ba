// How Node is to find and read a reactor's file wherever it lies, and in TypeScript too.
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";
import { readTextFile } from "@muster/protocol";
import { transformSync } from "esbuild";
import { provided } from "./provided.ts";

export function resolveProvided(specifier: string) {
  const built = provided.get(specifier);
  return built ? { url: new URL(built, import.meta.url).href, shortCircuit: true } : undefined;
}

/** As in TypeScript, "./util" and "./util.js" may mean util.ts. */
export function otherSpellings(specifier: string): string[] {
  const endings = specifier.startsWith(".") ? [".ts", ".js", "/index.ts", "/index.js"] : [];
  return endings.map((ending) => specifier.replace(/\.js$|\/$/, "") + ending);
}

type Loading =
  | { readonly format: "json" | "module"; readonly source: string; readonly shortCircuit: true }
  /** Leave the file to Node, in this format if one is given. */
  | { readonly format?: "commonjs"; readonly source?: undefined };

/** A file of the user's is CommonJS or a module by its own syntax, whatever package.json lies above it. */
export function loadingOf(url: string, format: string | null | undefined, entry: string): Loading {
  if (!url.startsWith("file:")) return {};
  const sourcefile = fileURLToPath(url);
  const isOwn = !url.includes("/node_modules/") && !url.startsWith(new URL(".", import.meta.url).href);
  const isTypeScript = /\.[cm]?ts$/.test(sourcefile);
  if (isOwn && sourcefile.endsWith(".json"))
    return { format: "json", source: readTextFile(sourcefile), shortCircuit: true };
  if (!isTypeScript && url !== entry && !(isOwn && sourcefile.endsWith(".js"))) return {};
  const text = readTextFile(sourcefile);
  if (!isTypeScript && isCommonJs(text) && format !== "module") return { format: "commonjs" };
  const options = { sourcefile, format: "esm", target: "node20", sourcemap: "inline", keepNames: true } as const;
  const { code } = transformSync(text, { ...options, loader: isTypeScript ? "ts" : "js" });
  return { format: "module", source: code, shortCircuit: true };
}

function isCommonJs(text: string): boolean {
  try {
    compileFunction(text);
    return true;
  } catch {
    return false;
  }
}
