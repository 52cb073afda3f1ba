// `npm test` and `npm run test:all`: installs, builds, and runs vitest with any further arguments.
import { join } from "node:path";
import { root } from "./lib/root.js";
import { run } from "./lib/run.js";
import { setUp } from "./lib/set-up.js";
import { stopWithNpm } from "./lib/stop-with-npm.js";

stopWithNpm();
await setUp();

const vitest = join(root, "node_modules", ".bin", "vitest");
process.exitCode = await run(process.execPath, [vitest, "run", ...process.argv.slice(2)]);
