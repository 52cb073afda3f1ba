import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type ApiTokenOptions, connect, type Execution, type Mesh } from "@muster/client";
import { onTestFinished } from "vitest";
import { until } from "./process.ts";
import type { TestMesh } from "./test-mesh.ts";

/** Adds a runbook, and returns its name. JSON is YAML too. */
export async function addRunbook(mesh: TestMesh, runbook: object): Promise<string> {
  const whole = { name: `runbook-${randomUUID().slice(0, 8)}`, ...runbook };
  const path = join(mesh.root, `${whole.name}.yml`);
  writeFileSync(path, JSON.stringify(whole));
  return (await mesh.client.runbooks.add(path)).name;
}

/** The library with a new token, closed when the test ends. */
export async function clientAs(mesh: TestMesh, options: ApiTokenOptions): Promise<Mesh> {
  const client = await connect({ dir: mesh.dir, token: await mesh.client.tokens.createApi(options) });
  onTestFinished(() => client.close());
  return client;
}

export function untilExecution(
  mesh: TestMesh,
  id: string,
  test: (execution: Execution) => unknown,
): Promise<Execution> {
  return until(`the execution to pass ${test}`, async () => {
    const execution = await mesh.client.executions.get(id);
    return test(execution) ? execution : undefined;
  });
}

export interface Received {
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  readonly status: number;
}

/** A webhook's other end, on loopback. It is closed when the test ends. */
export class Receiver {
  readonly requests: Received[] = [];
  answer: [status: number, headers?: OutgoingHttpHeaders] = [204];
  url = "";

  static async start(): Promise<Receiver> {
    const receiver = new Receiver();
    const server = createServer(async (request, response) => {
      const [body, [status, headers]] = [await text(request), receiver.answer];
      receiver.requests.push({ path: request.url ?? "", headers: request.headers, body, status });
      response.writeHead(status, headers).end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    receiver.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return receiver;
  }

  /** The bodies that it has taken. */
  // biome-ignore lint/suspicious/noExplicitAny: tests look into whatever was sent
  get messages(): any[] {
    return this.requests.filter(({ status }) => status < 300).map(({ body }) => JSON.parse(body));
  }

  // biome-ignore lint/suspicious/noExplicitAny: as above
  untilMessages(count: number): Promise<any[]> {
    return until(`${count} messages`, () => (this.messages.length >= count ? this.messages : undefined));
  }
}
