import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../root.js";
import { PackagingError } from "./tool.js";

const source = "deploy/muster-agent.service";

const additions = `Documentation=file:/usr/share/doc/muster-agent/packages.md
# Until it has settings or an identity, the agent has no mesh to join.
ConditionPathExists=|/etc/muster/agent.env
ConditionPathExists=|/var/lib/muster-agent/agent.json
`;

/**
 * The agent's unit, changed to suit a package, which enables the unit before there is a join token.
 *
 * @param {string} command the path of `muster`
 */
export function agentUnit(command) {
  const unit = readFileSync(join(root, source), "utf8");
  const start = /^(#.*\n)*ExecStart=\/usr\/bin\/env muster /m;
  const description = /^Description=.*\n/m;
  if (!start.test(unit) || !description.test(unit))
    throw new PackagingError(`${source} has changed its ExecStart or Description: change agent-unit.js to match`);
  return unit.replace(start, `ExecStart=${command} `).replace(description, `$&${additions}`);
}
