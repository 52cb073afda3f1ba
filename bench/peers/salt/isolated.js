// The process that runs inside the namespaces, and prints its rows as JSON: node isolated.js SALT_MASTER NAME ROUNDS
import { importTypeScript } from "../../../scripts/lib/import-typescript.js";

const [saltMaster, name, rounds] = process.argv.slice(2);
const { compareWithSalt } = await importTypeScript("bench/peers/salt/comparisons.ts");
const rows = await compareWithSalt(saltMaster, name, Number(rounds));
// Salt is still running, and ends with the namespaces.
process.stdout.write(JSON.stringify(rows), () => process.exit());
