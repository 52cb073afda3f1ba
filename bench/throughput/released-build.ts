import { dirname, join } from "node:path";
import { findProgram } from "@muster/dev/programs";
import { buildRelease, releasedCommit } from "../../test/support/release.ts";

/** The release's `dist`. It is built once, and kept in the cache of fetched programs. */
export async function releasedBuild(): Promise<string> {
  const source = {
    name: "this checkout's history",
    key: releasedCommit,
    fetch: async (folder: string) => join(await buildRelease(folder), "muster.js"),
  };
  const recipe = {
    name: "released-muster",
    commands: [],
    probe: { args: ["--version"] },
    sources: [source],
    advice: `use a clone that has the commit ${releasedCommit}`,
  };
  return dirname(await findProgram(recipe, console.error));
}
