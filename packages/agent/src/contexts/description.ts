import { isIPv4, isIPv6 } from "node:net";
import { resolve } from "node:path";
import type { JsonObject } from "@muster/base";
import { checkFacts, version } from "@muster/protocol";
import { describeOs } from "../facts/os-release.ts";
import type { ContextConnection } from "./wire/connection.ts";
import { asCount, asId, asList, asObject, asText } from "./wire/validate.ts";

/** What a context says about itself. */
export interface Description {
  readonly home: string;
  /** The folder that it was started in. */
  readonly firstFolder: string;
  /** The users that have a process for as long as it is open. */
  readonly uidsInUse: readonly number[];
  /** The path of its interpreter. */
  readonly python: string;
  /** Under the same names as an agent's. */
  readonly facts: JsonObject;
}

export async function describe(link: ContextConnection): Promise<Description> {
  const said = asObject(await link.ask("facts.describe"));
  const word = (value: unknown): string => asText(value, 256).toWellFormed();
  const interfaces = Object.entries(asObject(said.interfaces)).map(
    ([name, addresses]) => [word(name), asList(addresses).map(word)] as const,
  );
  const addresses = [...new Set(interfaces.flatMap(([, each]) => each))].sort();
  const facts = {
    ...describeOs(asText(said.osRelease, 8192).toWellFormed()),
    kernel: word(said.kernel),
    kernelrelease: word(said.kernelRelease),
    cpuarch: word(said.machine),
    cpu_model: word(said.cpuModel),
    num_cpus: asCount(said.cpus),
    mem_total: Math.floor(asCount(said.memoryBytes) / 2 ** 20),
    host: word(said.hostname).replace(/\..*/, ""),
    nodename: word(said.hostname),
    ipv4: addresses.filter(isIPv4),
    ipv6: addresses.filter(isIPv6),
    ip_interfaces: Object.fromEntries(interfaces),
    uid: asId(said.uid),
    muster_version: version,
  };
  checkFacts(JSON.stringify(facts));
  return {
    home: resolve("/", asText(said.home)),
    firstFolder: resolve("/", asText(said.firstFolder)),
    uidsInUse: asList(said.uidsInUse).map(asId),
    python: asText(said.python),
    facts,
  };
}
