import { quote } from "@muster/base";
import {
  checkModuleName,
  checkSha256,
  decodeBundle,
  invalid,
  limits,
  type Module,
  MusterError,
  optionsFile,
  type ParameterInfo,
  sourceOf,
} from "@muster/protocol";
import { expectCaller, type Handlers, type Logger, pageOf } from "@muster/runtime";
import { gather, mapConcurrently } from "@muster/transfer";
import type { ContentStore } from "./contents.ts";
import type { FileStore } from "./file-store.ts";
import { bundlesOf, type ModuleStore } from "./module-store.ts";

export type ModuleRpc = "PutModules" | "RemoveModules" | "GetModule" | "ListModules";

/** A module's description travels with each order, so it must stay small. */
const largestEntryBytes = 32 * 1024;
/** A bundle is read whole to find a module's options. Only a compiled program's is larger than this. */
const largestDocumentedBytes = 8 * 1024 * 1024;

export function moduleHandlers(
  catalogue: ModuleStore,
  files: FileStore,
  store: ContentStore,
  log: Logger,
): Pick<Handlers<"FileService">, ModuleRpc> {
  return {
    async PutModules(requests, { caller, signal }) {
      let source: string | undefined;
      const modules: Module[] = [];
      for await (const request of requests) {
        source ??= request.source;
        for (const module of request.modules) modules.push(checked(module, source));
        if (modules.length > limits.modulesPerSource) {
          throw invalid(`a source may have at most ${limits.modulesPerSource} modules`);
        }
      }
      if (source === undefined || modules.length === 0) throw invalid("a source needs at least one module");
      const hashes = bundlesOf(modules);
      await files.keep(hashes);
      await mapConcurrently(hashes, async (hash) => {
        if ((await store.sizeOf(hash)) === undefined)
          throw new MusterError("FAILED_PRECONDITION", `${hash} has not been uploaded`);
      });
      // A connection that dies looks like the end of the list.
      signal.throwIfAborted();
      await catalogue.replace(source, modules);
      log.info({ source, modules: modules.length, token: expectCaller(caller, "token").name }, "stored modules");
      return { source };
    },

    async RemoveModules({ source }, { caller }) {
      if ((await catalogue.replace(source, [])) === 0) {
        const hint = source.includes(".") ? `: remove ${quote(sourceOf(source))}, with all that came from it` : "";
        throw new MusterError("NOT_FOUND", `no module was added as ${quote(source)}${hint}`);
      }
      log.info({ source, token: expectCaller(caller, "token").name }, "removed modules");
      return {};
    },

    async GetModule({ name, withOptions }) {
      const module = await catalogue.get(name);
      return { module, options: module && withOptions ? await optionsOf(module, store) : [] };
    },

    async ListModules(request) {
      const next = await catalogue.list(request.prefix, request.pageToken, limits.pageSize + 1);
      const { page, nextPageToken } = pageOf(next, request, ({ name }) => name);
      return { modules: request.allStyles ? page : page.map(withReleasedStyle), nextPageToken };
    },
  };
}

async function optionsOf({ bundles: [own] }: Module, store: ContentStore): Promise<ParameterInfo[]> {
  const bundle = own && (await gather(store.read(own, 0, 0), largestDocumentedBytes));
  return JSON.parse(String((bundle && decodeBundle(bundle).get(optionsFile)) || "[]"));
}

function withReleasedStyle(module: Module): Module {
  // A replica of the first release stores a style that it does not know as a number.
  const isAdded = module.style === "MODULE_STYLE_SCRIPT" || typeof module.style === "number";
  return isAdded ? { ...module, style: "MODULE_STYLE_UNSPECIFIED" } : module;
}

function checked(module: Module, source: string): Module {
  const { name, style, bundles, refusal } = module;
  checkModuleName(name);
  if (sourceOf(name) !== source) throw invalid(`the module ${name} cannot come from the source ${quote(source)}`);
  bundles.forEach(checkSha256);
  if (refusal === "" && (style === "MODULE_STYLE_UNSPECIFIED" || bundles.length === 0)) {
    throw invalid(`the module ${name} needs a style and a bundle, or else a refusal`);
  }
  if (JSON.stringify(module).length > largestEntryBytes) throw invalid(`the description of ${name} is over 32 KiB`);
  return module;
}
