import { builtinSignatures, moduleSignature } from "@muster/agent/signatures";
import { quote } from "@muster/base";
import { firstOutsideScope, invalid, isListed, MusterError } from "@muster/protocol";
import { type Handlers, scopeOf } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { forCaller } from "./forward.ts";

/** The RPCs that describe what a job can call. */
export function functionHandlers(file: Stub<"FileService">) {
  return {
    async ListFunctions({ pageToken }, call) {
      const { modules, nextPageToken } = await file.ListModules({ pageToken }, forCaller(call));
      const functions = [...(pageToken ? [] : builtinSignatures), ...modules.filter(isListed)]
        .filter(({ name }) => !firstOutsideScope(scopeOf(call.caller), { function: name, env: {}, user: "" }))
        .map(({ name, summary, honoursCheck }) => ({ name, summary, honoursCheck }));
      return { functions, nextPageToken };
    },

    async GetFunction({ name }, call) {
      const builtin = builtinSignatures.find((known) => known.name === name);
      if (builtin) return { function: builtin };
      const { module, options } = await file.GetModule({ name, withOptions: true }, forCaller(call));
      if (module === null) throw new MusterError("NOT_FOUND", `there is no function ${quote(name)}`);
      if (module.refusal) throw invalid(`${name} ${module.refusal}`);
      return { function: moduleSignature(module, options) };
    },
  } satisfies Partial<Handlers<"PublisherService">>;
}
