import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ServiceName } from "@muster/protocol";
import { Channel, type ChannelOptions } from "@muster/transport";
import { onTestFinished } from "vitest";
import type { TestMesh } from "./test-mesh.ts";

const read = (...path: string[]): string => readFileSync(join(...path), "utf8");

/** A raw channel to one of the mesh's services, closed when the test ends. */
export function dial(
  mesh: TestMesh,
  credentials: Pick<ChannelOptions, "identity" | "token">,
  service: ServiceName = "publisher",
): Channel {
  const channel = new Channel({
    address: `127.0.0.1:${mesh.ports[service]}`,
    service,
    ca: read(mesh.dir, "ca.pem"),
    ...credentials,
  });
  onTestFinished(() => channel.close());
  return channel;
}

export function asAdmin(mesh: TestMesh): { token: string } {
  return { token: JSON.parse(read(mesh.dir, "client.json")).token };
}

export function asAgent(mesh: TestMesh, id: string): Pick<ChannelOptions, "identity"> {
  return {
    identity: { cert: JSON.parse(read(mesh.agentDir(id), "agent.json")).cert, key: read(mesh.agentDir(id), "key.pem") },
  };
}

export function asService(mesh: TestMesh, name: ServiceName): Pick<ChannelOptions, "identity"> {
  return { identity: { cert: read(mesh.dir, name, "cert.pem"), key: read(mesh.dir, name, "key.pem") } };
}
