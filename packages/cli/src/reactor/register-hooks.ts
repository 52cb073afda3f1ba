import Module from "node:module";
import { pathToFileURL } from "node:url";
import { builtPath } from "../built.ts";
import { loadingOf, otherSpellings, resolveProvided } from "./loading-rules.ts";

type Context = { readonly format?: string | null };
type Hook = (name: string, context: Context, next: (name: string, context: Context) => object) => object;

/** Node 26 deprecates module.register() in favour of registerHooks(), which Node 20 lacks. */
export function registerHooks(entry: string): void {
  if (Number.parseInt(process.versions.node, 10) < 26) {
    Module.register(pathToFileURL(builtPath("reactor-hooks.js")), { data: entry });
    return;
  }
  const resolve: Hook = (specifier, context, next) => {
    try {
      return resolveProvided(specifier) ?? next(specifier, context);
    } catch (error) {
      for (const other of otherSpellings(specifier)) {
        try {
          return next(other, context);
        } catch {}
      }
      throw error;
    }
  };
  const load: Hook = (url, context, next) => {
    const loading = loadingOf(url, context.format, entry);
    return loading.source === undefined ? next(url, { ...context, ...loading }) : loading;
  };
  (Module as unknown as { registerHooks(hooks: object): void }).registerHooks({ resolve, load });
}
