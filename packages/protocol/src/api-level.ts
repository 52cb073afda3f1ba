// A service of the first release drops the fields that it does not know, and answers as if they had not been sent.
// So a call that reads, and has gained fields, says in its answer which level of the API it was served at.
import { hasCode, MusterError } from "./error.ts";
import type { ApiName, Apis, RpcShape } from "./schema.ts";

/** What the handlers of the RPCs below put in `apiLevel`. The first release's answers have 0. */
export const apiLevel = 2;

type AddedFields = {
  readonly [Api in ApiName]?: {
    readonly [Rpc in keyof Apis[Api]]?: Apis[Api][Rpc] extends RpcShape & { response: { apiLevel: number } }
      ? readonly (keyof Apis[Api][Rpc]["request"])[]
      : never;
  };
};

/** The fields that must not be ignored. The .proto files mark them "Level 2". */
const addedFields: AddedFields = {
  ContextService: {
    ListMembers: ["offline", "facts", "strict", "skip"],
    ResolveTarget: ["strict"],
    ReadAudit: ["since", "until", "who", "member", "refused", "action", "jobId"],
  },
  JobResultService: {
    ListJobs: ["member", "labels", "since", "until", "parent", "jobIds"],
    WatchJob: ["member", "statuses"],
  },
};

/** The error for something that a part of the mesh is too old for, such as "the option canary". */
export function meshTooOld(what: string, cause?: unknown): MusterError {
  const message = `a service of this mesh is too old for ${what}: upgrade every replica of every service`;
  return new MusterError("FAILED_PRECONDITION", message, { cause, reason: "mesh_too_old" });
}

/** For the `catch` of an RPC that the first release lacks. Other errors pass. */
export function failAsTooOld(what: string): (error: unknown) => never {
  return (error) => {
    throw hasCode(error, "UNIMPLEMENTED") ? meshTooOld(what, error) : error;
  };
}

type Method = (request: Record<string, unknown>, options?: unknown) => unknown;
type Answer = { readonly apiLevel: number };

/** Wraps a stub's method, so that it refuses the answer of a service that has ignored a field of the request. */
export function checkingApiLevel(api: ApiName, rpc: string, isStream: boolean, method: unknown): unknown {
  const added = (addedFields[api] as Record<string, readonly string[]> | undefined)?.[rpc];
  if (added === undefined) return method;
  const call = method as Method;
  const checked = (request: Record<string, unknown>, answer: Answer): Answer => {
    const ignored = answer.apiLevel < apiLevel && added.find((field) => isSet(request[field]));
    if (ignored) throw meshTooOld(`the option ${ignored}`);
    return answer;
  };
  const unary: Method = async (request, options) => checked(request, (await call(request, options)) as Answer);
  const stream: Method = async function* (request, options) {
    for await (const answer of call(request, options) as AsyncIterable<Answer>) yield checked(request, answer);
  };
  return isStream ? stream : unary;
}

/** The defaults of the enums that options have. An enum's value is decoded as its name. */
const unspecified = new Set<unknown>(["ROLLOUT_ORDER_UNSPECIFIED"]);

/** Whether a field of a message has anything but its default, whether the message was decoded or written by hand. */
export function isSet(value: unknown): boolean {
  if (unspecified.has(value)) return false;
  return Boolean(value) && (typeof value !== "object" || Object.keys(value as object).length > 0);
}
