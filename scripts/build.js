// Builds dist/: the command, the libraries with their types, the agent's supervisor and monitor, the console, the
// Ansible collection, and the shell scripts of a release.
// Dependencies are bundled too, since Node takes longer to find and load their files than a command takes to run.
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { build } from "esbuild";
import { buildConsole } from "./lib/build-console.js";
import { luaPlugin } from "./lib/esbuild-lua.js";
import { importTypeScript } from "./lib/import-typescript.js";
import { root } from "./lib/root.js";

/** These look for files beside themselves. Neither a client command nor an agent loads them. */
const external = ["@grpc/proto-loader", "@grpc/reflection", "grpc-health-check", "esbuild"];

await import("./generate.js");
const { saveBytecode } = await importTypeScript("packages/cli/src/bytecode.ts");

const dist = join(root, "dist");
mkdirSync(dist, { recursive: true });
const draft = mkdtempSync(join(dist, ".draft-"));

/** @type {import("esbuild").BuildOptions} */
const common = {
  absWorkingDir: root,
  outdir: draft,
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  loader: { ".py": "text" },
  plugins: [luaPlugin],
  external,
  // Its default build hides its imports from a bundler.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  // For the CommonJS among them.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  minifyWhitespace: true,
  lineLimit: 500,
  metafile: true,
  logLevel: "warning",
};

const shared = {
  "every-command": "packages/cli/src/every-command.ts",
  client: "packages/client/src/index.ts",
  reactor: "packages/reactor/src/index.ts",
  "reactor-lease": "packages/reactor/src/lease-worker.ts",
};

/**
 * Builds one script and its bytecode, and returns its name.
 * @param {string} entry
 * @param {boolean} isMostlyUsed whether to compile all of its functions
 * @param {import("esbuild").Plugin[]} plugins
 */
async function buildScript(entry, isMostlyUsed, plugins = []) {
  const { metafile } = await build({
    ...common,
    banner: { js: '"use strict";' },
    format: "cjs",
    // `import()` throws in a vm.Script, so it becomes `require`.
    supported: { "dynamic-import": false },
    entryNames: "[name]-[hash]",
    outExtension: { ".js": ".cjs" },
    entryPoints: [entry],
    plugins,
  });
  const [script = ""] = Object.keys(metafile?.outputs ?? {});
  saveBytecode(join(root, script), isMostlyUsed);
  return basename(script);
}

/** See packages/cli/src/main.ts. Loading the bytecode of every message's codec would add a tenth to a command. */
async function buildCommand() {
  const codecs = await buildScript("packages/protocol/src/generated/codecs.js", false);
  const everyday = await buildScript("packages/cli/src/everyday-commands.ts", true, [
    {
      name: "codecs apart",
      setup: ({ onResolve }) =>
        onResolve({ filter: /\/generated\/codecs\.js$/ }, () => ({ path: `./${codecs}`, external: true })),
    },
  ]);
  const define = { everydayScript: JSON.stringify(everyday) };
  return build({ ...common, banner: {}, define, entryPoints: { muster: "packages/cli/src/main.ts" } });
}

function writeTypes() {
  const types = join(draft, "types");
  execFileSync(join(root, "node_modules/.bin/tsc"), ["-p", "packages/client", "--outDir", types], {
    cwd: root,
    stdio: "inherit",
  });
  for (const name of readdirSync(types, { recursive: true, encoding: "utf8" }).filter((name) =>
    name.endsWith(".d.ts"),
  )) {
    const path = join(types, name);
    const text = readFileSync(path, "utf8")
      .replace(
        /"@muster\/(\w+)"/g,
        (_, pkg) => `"./${relative(dirname(path), join(types, "packages", pkg, "src/index.ts"))}"`,
      )
      .replace(/\.ts(["'])/g, ".js$1");
    writeFileSync(path, text);
  }
}

/** @param {string[]} inputs the files that were bundled */
function writeLicences(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8"));
    const files = readdirSync(join(root, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [
      `${name} ${version} (${license})`,
      ...files.map((file) => readFileSync(join(root, folder, file), "utf8")),
    ].join("\n\n");
  });
  writeFileSync(join(draft, "THIRD-PARTY-LICENCES.txt"), notices.join(`\n${"=".repeat(80)}\n`));
}

/** Each file is replaced at one stroke, so a mesh that is running from dist/ never meets half a build. */
function moveIntoPlace() {
  const fresh = readdirSync(draft);
  for (const folder of ["ansible", "console", "shell", "types"])
    rmSync(join(dist, folder), { recursive: true, force: true });
  for (const name of fresh) renameSync(join(draft, name), join(dist, name));
  for (const name of readdirSync(dist)) {
    if (!fresh.includes(name) && !name.startsWith(".draft-")) rmSync(join(dist, name), { recursive: true });
  }
}

try {
  const [consoleInputs, ...built] = await Promise.all([
    buildConsole(join(draft, "console")),
    // In pieces, so that a client command loads no service, and an agent no Redis client.
    // The libraries share those pieces, so that a reactor's file and the command have one registry.
    build({ ...common, entryPoints: shared, splitting: true }),
    buildCommand(),
    build({ ...common, entryPoints: { "reactor-hooks": "packages/cli/src/reactor/hooks.ts" } }),
    build({ ...common, banner: {}, entryPoints: { "module-runner": "packages/modules/src/javascript/runner.ts" } }),
    build({ ...common, entryPoints: { supervisor: "packages/agent/src/supervisor/main.ts" } }),
    // A shell's prompt waits for this one, and Node starts CommonJS sooner.
    build({
      ...common,
      banner: {},
      format: "cjs",
      outExtension: { ".js": ".cjs" },
      entryPoints: { "tunnel-monitor": "packages/agent/src/tunnels/monitor/main.ts" },
    }),
  ]);
  chmodSync(join(draft, "muster.js"), 0o755);
  cpSync(join(root, "packages/ansible/collection"), join(draft, "ansible/ansible_collections/muster/mesh"), {
    recursive: true,
  });
  cpSync(join(root, "packages/release/shell"), join(draft, "shell"), { recursive: true });
  cpSync(join(root, "deploy/muster-agent.service"), join(draft, "shell/muster-agent.service"));
  writeLicences([...consoleInputs, ...built.flatMap(({ metafile }) => Object.keys(metafile?.inputs ?? {}))]);
  writeTypes();
  moveIntoPlace();
} finally {
  rmSync(draft, { recursive: true, force: true });
}
