import { formatBytes, isDeeperThan, type JsonObject } from "@muster/base";
import { invalid } from "./error.ts";
import type { InvocationInit } from "./generated/index.ts";
import { limits } from "./limits.ts";
import { codecOf } from "./schema.ts";

// The publisher enforces these limits. The client checks them too, because input far past them
// would be stopped by the transport first, with an error that names neither.

export function checkArgumentDepth(kwargs: JsonObject): void {
  if (isDeeperThan(kwargs, limits.jsonDepth)) {
    throw invalid(`the named arguments are nested deeper than the limit of ${limits.jsonDepth} levels`);
  }
}

export function checkArgumentSize({ args, kwargs, env, cwd }: InvocationInit): void {
  const bytes = codecOf("Invocation").encode({ args, kwargs, env, cwd }).length;
  if (bytes > limits.argumentBytes) {
    throw invalid(
      `the arguments are over the limit of ${formatBytes(limits.argumentBytes)}: send large data with \`muster push\``,
    );
  }
}

export function checkTargetLength(target: string): void {
  if (typeof target !== "string") throw invalid("the target must be a string");
  if (target.length > limits.targetLength) {
    throw invalid(`the target has ${target.length} characters, and the limit is ${limits.targetLength}`);
  }
}
