import { readFileSync } from "node:fs";
import os from "node:os";
import type { JsonObject } from "@muster/base";
import { version } from "@muster/protocol";
import { describeOs } from "./os-release.ts";

/** The facts that can be read at once, without DNS or running a program. They have the names of Salt's grains. */
export function collectFacts(): JsonObject {
  const interfaces = Object.entries(os.networkInterfaces());
  const addresses = (family: string): string[] => {
    const all = interfaces.flatMap(([, infos = []]) => infos.filter((info) => info.family === family));
    return [...new Set(all.map(({ address }) => address))].sort();
  };
  const cpus = os.cpus();
  return {
    ...describeOs(readOptional("/etc/os-release") || readOptional("/usr/lib/os-release")),
    kernel: os.type(),
    kernelrelease: os.release(),
    cpuarch: os.machine(),
    cpu_model: cpus[0]?.model ?? "",
    num_cpus: cpus.length || os.availableParallelism(),
    mem_total: Math.floor(os.totalmem() / 2 ** 20),
    host: os.hostname().replace(/\..*/, ""),
    nodename: os.hostname(),
    ipv4: addresses("IPv4"),
    ipv6: addresses("IPv6"),
    ip_interfaces: Object.fromEntries(
      interfaces.map(([name, infos = []]) => [name, infos.map(({ address }) => address)]),
    ),
    uid: process.getuid?.() ?? null,
    muster_version: version,
  };
}

export function readOptional(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
