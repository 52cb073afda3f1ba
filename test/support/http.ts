import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { pathOfRpc } from "@muster/protocol";
import { onTestFinished } from "vitest";

export const bearer = (token: string): Record<string, string> => ({ authorization: `Bearer ${token}` });

/** Posts JSON to a path, or to the RPC of that name. The request ends with the test. */
export function post(
  url: string,
  where: string,
  body: unknown,
  headers: Record<string, string> = {},
): Promise<Response> {
  const over = new AbortController();
  onTestFinished(() => over.abort());
  return fetch(url + (where.startsWith("/") ? where : pathOfRpc(where)), {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
    signal: over.signal,
  });
}

/** The same, read whole. `status` is the HTTP status. */
// biome-ignore lint/suspicious/noExplicitAny: tests look into whatever was sent
export async function postJson(...args: Parameters<typeof post>): Promise<any> {
  const response = await post(...args);
  return { ...((await response.json()) as object), status: response.status };
}

/** Gathers the lines of a stream as they come. `ended` says whether the response was whole or cut short. */
export function readLines(response: Response) {
  // biome-ignore lint/suspicious/noExplicitAny: tests look into whatever was sent
  const lines: any[] = [];
  async function read(): Promise<"whole"> {
    let rest = "";
    for await (const piece of (response.body as ReadableStream).pipeThrough(new TextDecoderStream())) {
      const parts = (rest + piece).split("\n");
      rest = parts.pop() ?? "";
      lines.push(...parts.filter(Boolean).map((line) => JSON.parse(line)));
    }
    return "whole";
  }
  return { lines, ended: read().catch(() => "cut short" as const) };
}

/** A request with headers that fetch would not send, such as another Host. */
export async function rawRequest(url: string, headers: Record<string, string>, method = "GET") {
  const [response] = await once(request(url, { method, headers, agent: false }).end(), "response");
  return { status: response.statusCode, body: await text(response) };
}
