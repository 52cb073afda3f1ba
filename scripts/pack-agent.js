// Makes an archive of the agent that needs no Node on its machine: `npm run pack-agent -- [--node PATH] [--out FILE]`.
import { execFileSync, spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { root } from "./lib/root.js";
import { setUp } from "./lib/set-up.js";

const launcher = `#!/bin/sh
home=$(dirname "$(dirname "$(readlink -f "$0")")")
exec "$home/lib/node" "$home/lib/dist/muster.js" "$@"
`;

const { values } = parseArgs({
  options: { node: { type: "string", default: process.execPath }, out: { type: "string" }, built: { type: "boolean" } },
});
const node = realpathSync(values.node);
if (/libnode/.test(spawnSync("ldd", [node], { encoding: "utf8" }).stdout ?? "")) {
  console.error(`${node} needs the system's libnode: give --node one of the Node project's own builds`);
  process.exit(2);
}
if (!values.built) await setUp();

/** @type {(folder: string) => { version: string, dependencies?: object }} */
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

const { version } = manifestIn(root);
const out = resolve(values.out ?? `muster-agent-${version}.tar.gz`);
const scratch = mkdtempSync(join(tmpdir(), "muster-pack-"));
try {
  const home = join(scratch, "muster");
  mkdirSync(join(home, "bin"), { recursive: true });
  writeFileSync(join(home, "bin/muster"), launcher, { mode: 0o755 });
  cpSync(node, join(home, "lib/node"));
  cpSync(join(root, "dist"), join(home, "lib/dist"), {
    recursive: true,
    filter: (path) => !/\/dist\/(types|ansible|\.draft-.*)$/.test(path),
  });
  // What `muster status` and a terminal load, and the build does not bundle. A Set's loop also visits what is added on
  // the way.
  const addons = readdirSync(join(root, "node_modules/@lydell")).map((name) => `@lydell/${name}`);
  const packages = new Set(["@grpc/grpc-js", "@grpc/reflection", "grpc-health-check", ...addons]);
  for (const name of packages) {
    const folder = join(root, "node_modules", name);
    cpSync(folder, join(home, "lib/node_modules", name), { recursive: true });
    for (const needed of Object.keys(manifestIn(folder).dependencies ?? {}))
      if (!needed.startsWith("@types/")) packages.add(needed);
  }
  writeFileSync(join(home, "lib/package.json"), '{ "type": "module" }\n');
  cpSync(join(root, "LICENSE"), join(home, "LICENSE"));
  cpSync(join(root, "deploy/muster-agent.service"), join(home, "muster-agent.service"));
  const notice = ["LICENSE", "share/doc/nodejs/copyright", "share/doc/node/LICENSE"]
    .map((path) => join(dirname(node), "..", path))
    .find(existsSync);
  if (notice) cpSync(notice, join(home, "lib/LICENSE.node"), { dereference: true });
  else console.error("Node's licence was not found beside it: add that before you pass the archive on");
  const flags = ["--owner=0", "--group=0", "--mode=go-w,a+rX", "--use-compress-program=gzip -3"];
  execFileSync("tar", [...flags, "-cf", out, "-C", scratch, "muster"], { stdio: "inherit" });
  console.log(out);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
