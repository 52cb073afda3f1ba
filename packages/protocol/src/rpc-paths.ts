import { fullNames, rpcs } from "./generated/services.ts";

/** The path of an RPC, by its name alone: no two services share one. It loads no codec, so a browser can use it. */
export function pathOfRpc(rpc: string): string {
  const [api] = Object.entries(rpcs).find(([, methods]) => rpc in methods) ?? [];
  return `/${fullNames[api as keyof typeof fullNames]}/${rpc}`;
}
