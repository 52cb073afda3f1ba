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
  /** The folder in which the context's process was started. */
  readonly initialCwd: string;
  /** The users that have a process for as long as the context is open. */
  readonly uidsInUse: readonly number[];
  /** The path of the context's Python interpreter. */
  readonly python: string;
  /** Under the same names as an agent's. */
  readonly facts: JsonObject;
}

export async function describe(connection: ContextConnection): Promise<Description> {
  const answer = asObject(await connection.call("facts.describe"));
  const shortText = (value: unknown): string => asText(value, 256).toWellFormed();
  const interfaces = Object.entries(asObject(answer.interfaces)).map(
    ([name, addresses]) => [shortText(name), asList(addresses).map(shortText)] as const,
  );
  const addresses = [...new Set(interfaces.flatMap(([, each]) => each))].sort();
  const facts = {
    ...describeOs(asText(answer.osRelease, 8192).toWellFormed()),
    kernel: shortText(answer.kernel),
    kernelrelease: shortText(answer.kernelRelease),
    cpuarch: shortText(answer.machine),
    cpu_model: shortText(answer.cpuModel),
    num_cpus: asCount(answer.cpus),
    mem_total: Math.floor(asCount(answer.memoryBytes) / 2 ** 20),
    host: shortText(answer.hostname).replace(/\..*/, ""),
    nodename: shortText(answer.hostname),
    ipv4: addresses.filter(isIPv4),
    ipv6: addresses.filter(isIPv6),
    ip_interfaces: Object.fromEntries(interfaces),
    uid: asId(answer.uid),
    muster_version: version,
  };
  checkFacts(JSON.stringify(facts));
  return {
    home: resolve("/", asText(answer.home)),
    initialCwd: resolve("/", asText(answer.initialCwd)),
    uidsInUse: asList(answer.uidsInUse).map(asId),
    python: asText(answer.python),
    facts,
  };
}
