import { dirname, resolve } from "node:path";
import { invalid, readTextFile } from "@muster/protocol";
import { type BuildFailure, build, type Plugin } from "esbuild";

/** What CommonJS code expects to find, and an ECMAScript module lacks. */
const commonJs = `import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);`;

/** Makes one program of a user's JavaScript or TypeScript file, all that it imports, and the runner. */
export async function bundleFile(file: string, runnerPath: string): Promise<Buffer> {
  const path = resolve(file);
  const decodeEntryFile: Plugin = {
    name: "as-saved",
    setup: ({ onLoad }) =>
      onLoad({ filter: /\.[cmCM]?[jtJT][sS]$/ }, (found) =>
        found.path === path ? { contents: readTextFile(path), loader: /ts$/i.test(path) ? "ts" : "js" } : undefined,
      ),
  };
  const contents = `import { serve } from ${JSON.stringify(runnerPath)}; await serve(() => import(${JSON.stringify(path)}));`;
  try {
    const { outputFiles } = await build({
      stdin: { contents, resolveDir: dirname(path) },
      absWorkingDir: dirname(path),
      bundle: true,
      write: false,
      format: "esm",
      platform: "node",
      target: "node20",
      sourcemap: "inline",
      sourcesContent: false,
      banner: { js: commonJs },
      logLevel: "silent",
      plugins: [decodeEntryFile],
    });
    return Buffer.concat(outputFiles.map(({ contents }) => contents));
  } catch (error) {
    const [first] = (error as BuildFailure).errors ?? [];
    if (first === undefined) throw error;
    const location = first.location?.file === "<stdin>" ? undefined : first.location;
    throw invalid(location ? `cannot read ${location.file}, line ${location.line}: ${first.text}` : first.text);
  }
}
