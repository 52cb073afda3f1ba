// Fetches every program that the tests and the linters run. Each would be fetched when first needed, but fetches that
// overlap share one download of apt's package lists.
import { importTypeScript } from "./lib/import-typescript.js";
import { install } from "./lib/set-up.js";

await install();
await import("./generate.js");

const { programNames, uses } = await importTypeScript("test/support/programs.ts");
await uses(...programNames);
