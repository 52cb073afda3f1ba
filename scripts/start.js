// `npm start`: installs, builds, and runs `muster dev --demo` with any further arguments.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { root } from "./lib/root.js";
import { setUp } from "./lib/set-up.js";
import { stopWithNpm } from "./lib/stop-with-npm.js";

stopWithNpm();
await setUp();

// This process becomes the command, so signals reach it directly and there is no child to leave behind.
const muster = join(root, "dist", "muster.js");
process.argv = [process.execPath, muster, "dev", "--demo", ...process.argv.slice(2)];
await import(pathToFileURL(muster).href);
