import { isJsonObject, quote } from "@muster/base";
import { invalid } from "./error.ts";

/** Every key of an options type. The compiler sees that none is missing, and that none is made up. */
export type OptionNames<Options> = Readonly<Record<keyof Options, true>>;

/** In a signature, a parameter that is not options. */
export const notOptions = "not options";

type Call = (...args: never[]) => unknown;
type Describe<Parameters> = {
  readonly [I in keyof Parameters]-?: OptionNames<NonNullable<Parameters[I]>> | typeof notOptions;
};
/** For each parameter of a call, the names of its options, or `notOptions`. */
type Signature<Of> = Of extends (...args: infer Parameters) => unknown ? Describe<Parameters> : never;
type MethodsOf<Api> = { [Key in keyof Api & string]: Api[Key] extends Call ? Key : never }[keyof Api & string];
type AnySignature = readonly (Readonly<Record<string, true>> | typeof notOptions)[];

/** An option that is misspelt, or that only a later release has, must not be passed over in silence. */
export function checkOptions(call: string, given: unknown, known: Readonly<Record<string, true>>): void {
  if (given === undefined) return;
  if (!isJsonObject(given)) throw invalid(`the options of ${call} must be an object`);
  const stray = Object.keys(given).find((key) => !Object.hasOwn(known, key));
  if (stray === undefined) return;
  const all = `${call} takes ${Object.keys(known).join(", ") || "none"}`;
  throw invalid(`there is no option ${quote(stray)}: ${Object.hasOwn(known, `${stray}Ms`) ? `use ${stray}Ms` : all}`);
}

/**
 * Wraps a function so that it refuses any option that its signature does not name, even if it takes no options at all.
 */
export function guarded<Of extends Call>(call: Of, signature: Signature<Of>): Of {
  return guard(call.name, call, signature as AnySignature) as Call as Of;
}

/**
 * Does what `guarded` does for every method of a class. A new method does not compile until it has a signature here.
 * `failed` is for methods that report a failure through the object that they return.
 */
export function guardMethods<Api extends object>(
  { prototype }: { readonly prototype: Api },
  signatures: { readonly [Name in MethodsOf<Api>]: Signature<Api[Name]> },
  failed: { readonly [Name in MethodsOf<Api>]?: (api: Api, error: unknown) => unknown } = {},
): void {
  for (const name of Object.keys(signatures) as MethodsOf<Api>[]) {
    const method = guard(name, prototype[name] as Call, signatures[name] as AnySignature, failed[name]);
    Object.defineProperty(prototype, name, { value: method });
  }
}

/** `targets.map(members)` must go on working when a method gains options, where `map` passes an index. */
function isCallFromMap([item, index, items]: readonly unknown[]): boolean {
  return typeof index === "number" && Array.isArray(items) && items[index] === item;
}

function guard<Self>(
  name: string,
  call: Call,
  signature: AnySignature,
  failed?: (self: Self, error: unknown) => unknown,
) {
  return function (this: Self, ...passed: unknown[]): unknown {
    const args = isCallFromMap(passed) ? passed.slice(0, 1) : passed;
    try {
      for (const [i, given] of args.entries()) {
        // Beyond the signature, only a plain object is meant as options: a listener is passed an event.
        const known = signature[i] ?? (isPlainObject(given) ? {} : notOptions);
        if (known !== notOptions) checkOptions(name, given, known);
      }
    } catch (error) {
      return failed ? failed(this, error) : failLike(call, error);
    }
    return Reflect.apply(call, this, args);
  };
}

/** An async function rejects, and a generator throws in the loop over it. */
function failLike(call: Call, error: unknown): unknown {
  const kind: unknown = Reflect.get(call, Symbol.toStringTag);
  if (kind === "AsyncFunction") return Promise.reject(error);
  if (kind !== "AsyncGeneratorFunction") throw error;
  return (async function* () {
    yield Promise.reject(error);
  })();
}

function isPlainObject(given: unknown): boolean {
  return isJsonObject(given) && [Object.prototype, null].includes(Object.getPrototypeOf(given));
}
