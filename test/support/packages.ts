import { basename } from "node:path";
import { runToEnd } from "./process.ts";

export interface Packages {
  /** Every file that was written. */
  readonly paths: readonly string[];
  pathOf(name: "muster-agent" | "muster-server", format: "deb" | "rpm"): string;
}

/** Runs `npm run package` on the build in dist/, with the quick compressor and any further arguments. */
export async function buildPackages(out: string, ...args: string[]): Promise<Packages> {
  const script = ["scripts/package.js", "--built", "--quick", "--out", out, ...args];
  const { code, stdout, stderr } = await runToEnd(process.execPath, script);
  if (code !== 0) throw new Error(stderr);
  const paths = stdout.trim().split("\n");
  return {
    paths,
    pathOf(name, format) {
      const path = paths.find((each) => basename(each).startsWith(name) && each.endsWith(format));
      if (!path) throw new Error(`no .${format} of ${name} is among ${paths.join(", ")}`);
      return path;
    },
  };
}
