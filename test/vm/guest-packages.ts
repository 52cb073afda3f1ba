import { rmSync } from "node:fs";
import { scratchDir } from "../support/muster.ts";
import { buildPackages } from "../support/packages.ts";
import type { Vm } from "./vm.ts";

/** Builds one revision of the packages and copies those named into the guest. Returns their paths there. */
export async function putPackages(
  vm: Vm,
  format: "deb" | "rpm",
  revision: number,
  ...names: ("muster-agent" | "muster-server")[]
): Promise<string[]> {
  const out = scratchDir();
  try {
    const { pathOf } = await buildPackages(out, "--only", format, "--revision", String(revision));
    const paths = [];
    for (const name of names) paths.push(await vm.put(pathOf(name, format)));
    return paths;
  } finally {
    rmSync(out, { recursive: true });
  }
}
