// The loading rules as hooks for module.register(), which runs them on a thread of their own.
import type { InitializeHook, LoadHook, ResolveHook } from "node:module";
import { loadingOf, otherSpellings, resolveProvided } from "./loading-rules.ts";

let entry = "";

export const initialize: InitializeHook<string> = (url) => {
  entry = url;
};

export const resolve: ResolveHook = async (specifier, context, next) => {
  try {
    return resolveProvided(specifier) ?? (await next(specifier, context));
  } catch (error) {
    for (const other of otherSpellings(specifier)) {
      try {
        return await next(other, context);
      } catch {}
    }
    throw error;
  }
};

export const load: LoadHook = (url, context, next) => {
  const loading = loadingOf(url, context.format, entry);
  return loading.source === undefined ? next(url, { ...context, ...loading }) : loading;
};
