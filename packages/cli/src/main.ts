#!/usr/bin/env node
// Node takes longer to compile the command than a job takes to run. So the everyday commands are built a second time,
// as one script whose bytecode the build saves.
import { builtPath } from "./built.ts";
import { runWithBytecode } from "./bytecode.ts";
import { isEveryday } from "./everyday-names.ts";

/** The build sets this. It holds a hash of the script. */
declare const everydayScript: string;

if (isEveryday(process.argv.slice(2))) runWithBytecode(builtPath(everydayScript));
else await import(new URL("every-command.js", import.meta.url).href);
