import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Where the .deb and the .rpm put the agent. */
export const packagedAgentDir = "/usr/lib/muster-agent";

const commands: Readonly<Record<string, string>> = {
  deb: "apt install ./muster-agent_VERSION_ARCH.deb",
  rpm: "dnf install ./muster-agent-VERSION-1.ARCH.rpm",
};

/** For an agent that the launcher did not start. `packageDir` is the folder that holds its `dist`. */
export function howToUpgrade(packageDir: string): string {
  const marker = join(packageDir, "package-manager");
  const command = existsSync(marker) && commands[readFileSync(marker, "utf8").trim()];
  if (command) return `a package manager owns this agent: upgrade it with \`${command}\``;
  const once = 'or see "Agents that cannot upgrade themselves" in the manual, for `muster release line`';
  return packageDir.includes("/node_modules/")
    ? `npm owns this agent: upgrade it with \`npm install -g\` and restart it, ${once}`
    : `this agent was set up by hand, in ${packageDir}: replace those files and restart it, ${once}`;
}
