// A process that holds many agents. Arguments: their parent folder, then their ids. JOIN_TOKEN has the token.
import { importTypeScript } from "../../scripts/lib/import-typescript.js";

const [dir, ...ids] = process.argv.slice(2);
const { hostAgents } = await importTypeScript("bench/fleet-returns/host-agents.ts");
await hostAgents(dir, ids, process.env.JOIN_TOKEN);
