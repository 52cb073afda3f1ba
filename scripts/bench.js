// `npm run bench`: installs, builds, and runs the benchmark that the arguments name.
import { importTypeScript } from "./lib/import-typescript.js";
import { root } from "./lib/root.js";
import { setUp } from "./lib/set-up.js";
import { stopWithNpm } from "./lib/stop-with-npm.js";

stopWithNpm();
await setUp();

process.chdir(root);
const { main } = await importTypeScript("bench/main.ts");
process.exitCode = await main(process.argv.slice(2));
