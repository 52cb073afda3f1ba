// How a job's Invocation is kept: whole for its runs, and for a module also without its secrets, for its readers.
import { isJsonObject, type Json, type JsonObject } from "@muster/base";
import { addedRequirementsOf, codecOf, fromStruct, type Invocation, isPasswordName, toStruct } from "@muster/protocol";

const invocations = codecOf("Invocation");

/**
 * No protobuf message begins with this byte. It goes before a call that the first release would send on without an
 * option, so that a replica of that release, should it ever meet one, cannot decode it and starts nothing.
 */
const addedMark = 0x07;

export function encodeInvocation(invocation: Invocation): Buffer {
  const bytes = invocations.encode(invocation);
  return addedRequirementsOf(invocation).length > 0 ? Buffer.concat([Buffer.of(addedMark), bytes]) : bytes;
}

export function decodeInvocation(bytes: Buffer): Invocation {
  return invocations.decode(bytes[0] === addedMark ? bytes.subarray(1) : bytes);
}

/** A module's call, as it is kept for as long as its job. */
export interface KeptCall {
  readonly invocation: Invocation;
  /** See GetJobResponse.withheld_arguments. */
  readonly withheld: readonly string[];
}

export function encodeKeptCall({ invocation, withheld }: KeptCall): Buffer {
  return Buffer.from(JSON.stringify({ invocation: invocations.encode(invocation).toString("base64"), withheld }));
}

export function decodeKeptCall(bytes: Buffer): KeptCall {
  const { invocation, withheld } = JSON.parse(String(bytes));
  return { invocation: invocations.decode(Buffer.from(invocation, "base64")), withheld };
}

/** A shorter secret, such as "no", would turn up in other arguments by chance. */
const shortestSecret = 4;

/** Leaves out the arguments that the module marks `no_log`, and any other text that repeats one of them. */
export function withoutSecrets({ module, ...call }: Invocation): KeptCall {
  const names = module?.noLog && new Set(module.noLog.names);
  // Only a module of the new style declares its arguments, and can say that one with such a name is no password.
  const goesByName = module?.style !== "MODULE_STYLE_NEW";
  // A script gets TOKEN and token in the same variable.
  const isMarked = (name: string): boolean =>
    !names || names.has(name) || names.has(name.toLowerCase()) || (goesByName && isPasswordName(name));
  const kwargs = fromStruct(call.kwargs);
  const secrets = textsUnder(kwargs, isMarked, false).filter(({ length }) => length >= shortestSecret);
  const withheld: string[] = [];

  const holdsSecret = (value: Json): boolean =>
    typeof value === "string" && (secrets.some((secret) => value.includes(secret)) || assignsMarked(value, names));
  const keep = (path: string, isSecret: boolean): boolean => !(isSecret && withheld.push(path));
  function clean(value: Json, path: string): Json {
    if (Array.isArray(value)) {
      return value.flatMap((item, i) => (keep(`${path}${i}`, holdsSecret(item)) ? [clean(item, `${path}${i}.`)] : []));
    }
    if (!isJsonObject(value)) return value;
    const kept = Object.entries(value).filter(([name, item]) => keep(path + name, isMarked(name) || holdsSecret(item)));
    return Object.fromEntries(kept.map(([name, item]) => [name, clean(item, `${path}${name}.`)]));
  }

  const invocation = {
    ...call,
    module: null,
    kwargs: toStruct(clean(kwargs, "") as JsonObject) as Invocation["kwargs"],
    args: call.args.filter((arg, i) => keep(`args.${i}`, !names || holdsSecret(arg))),
    env: Object.fromEntries(Object.entries(call.env).filter(([name, text]) => keep(`env.${name}`, holdsSecret(text)))),
  };
  return { invocation, withheld };
}

function textsUnder(value: Json, isMarked: (name: string) => boolean, isSecret: boolean): string[] {
  if (typeof value !== "object" || value === null) return isSecret && typeof value !== "boolean" ? [String(value)] : [];
  return Object.entries(value).flatMap(([name, item]) =>
    textsUnder(item, isMarked, isSecret || (!Array.isArray(value) && isMarked(name))),
  );
}

/** Ansible also takes suboptions as one text, in JSON or as `KEY=VALUE` pairs. */
function assignsMarked(text: string, names: ReadonlySet<string> | null | undefined): boolean {
  return [...text.matchAll(/\b(\w+)["']?\s*[=:]/g)].some(([, name = ""]) => names?.has(name));
}
