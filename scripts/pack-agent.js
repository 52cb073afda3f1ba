// Makes the archive of a release, which needs no Node on its machine: `npm run pack-agent -- [--node PATH] [--out FILE]`.
import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { root } from "./lib/root.js";
import { setUp } from "./lib/set-up.js";

const { values } = parseArgs({
  options: { node: { type: "string", default: process.execPath }, out: { type: "string" }, built: { type: "boolean" } },
});
if (!values.built) await setUp();

const { importTypeScript } = await import("./lib/import-typescript.js");
/** @type {typeof import("../packages/release/src/index.ts")} */
const { packRelease } = await importTypeScript("packages/release/src/index.ts");

try {
  const path = await packRelease({ root, node: realpathSync(values.node), warn: console.error }, ({ version, arch }) =>
    resolve(values.out ?? `muster-${version}-linux-${arch}.tar.gz`),
  );
  console.log(path);
} catch (error) {
  if (!(error instanceof Error && "code" in error)) throw error;
  console.error(error.message);
  process.exit(2);
}
