import { type Apis, type ErrorCode, hasCode, MusterError, pathOfRpc } from "@muster/protocol";

type Rpcs = Apis["AutomationService"] &
  Apis["ContextService"] &
  Apis["JobResultService"] &
  Apis["JobViewService"] &
  Apis["PublisherService"] &
  Omit<Apis["ReleaseService"], "FetchRelease"> &
  Apis["SessionService"] &
  Omit<Apis["TunnelService"], "OpenTunnel">;

export type RpcName = keyof Rpcs;
export type Request<Rpc extends RpcName> = Init<Rpcs[Rpc]["requestJson"]>;
export type Response<Rpc extends RpcName> = Rpcs[Rpc]["responseJson"];

/** A message as it is sent, in which any field may be left out. */
export type Init<Message> = Message extends readonly (infer Item)[]
  ? readonly Init<Item>[]
  : Message extends object
    ? string extends keyof Message
      ? Message
      : { readonly [Field in keyof Message]?: Init<Message[Field]> }
    : Message;

/** The gateway sends a line at least every 15 s, and gives up on a call sooner than this, so a longer silence is a dead connection. */
const silenceMs = 40_000;

export async function call<Rpc extends RpcName>(
  rpc: Rpc,
  request: Request<Rpc>,
  signal?: AbortSignal,
): Promise<Response<Rpc>> {
  return fetchJson(pathOfRpc(rpc), request, signal);
}

/** A POST if there is a body, and otherwise a GET. */
export async function fetchJson<Answer>(path: string, body?: object, signal?: AbortSignal): Promise<Answer> {
  const deadline = AbortSignal.timeout(silenceMs);
  return (await send(path, body, signal ? AbortSignal.any([signal, deadline]) : deadline)).json().catch(asUnavailable);
}

/** The messages of a stream, in the batches in which they arrive. */
export async function* stream<Rpc extends RpcName>(
  rpc: Rpc,
  request: Request<Rpc>,
  signal: AbortSignal,
): AsyncGenerator<Response<Rpc>[]> {
  const over = new AbortController();
  const response = await send(pathOfRpc(rpc), request, AbortSignal.any([signal, over.signal]));
  const reader = (response.body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let unfinished = ""; ; ) {
      const watchdog = setTimeout(() => over.abort(), silenceMs);
      const { value, done } = await reader
        .read()
        .catch(asUnavailable)
        .finally(() => clearTimeout(watchdog));
      if (done) return;
      const lines = (unfinished + value).split("\n");
      unfinished = lines.pop() ?? "";
      const messages = lines.filter(Boolean).map((line) => JSON.parse(line));
      const failure = messages.at(-1)?.error && messages.pop().error;
      if (messages.length > 0) yield messages;
      if (failure) throw errorOf(failure);
    }
  } finally {
    over.abort();
  }
}

/** Whether trying again may help. */
export function isTransient(error: unknown): boolean {
  return hasCode(error, "UNAVAILABLE", "RESOURCE_EXHAUSTED");
}

async function send(path: string, body: object | undefined, signal?: AbortSignal): Promise<globalThis.Response> {
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...post, signal }).catch(asUnavailable);
  if (response.ok) return response;
  // What is not muster's own error comes from a proxy whose publisher is away.
  const failure = await response.json().catch(asUnavailable);
  throw typeof failure?.code === "string" ? errorOf(failure) : asUnavailable(failure);
}

export function errorOf({ code, message }: { code: string; message: string }): MusterError {
  return new MusterError(code.toUpperCase() as ErrorCode, message);
}

function asUnavailable(cause: unknown): never {
  throw new MusterError("UNAVAILABLE", "the mesh does not answer", { cause });
}
