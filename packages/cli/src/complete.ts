import { sleep } from "@muster/base";
import { connect, type Mesh } from "@muster/client";
import { isListed } from "@muster/protocol";
import type { Command, Option } from "commander";
import { packagedClientDir } from "./server-package/packaged-dir.ts";

const patienceMs = 5000;

/** The completions of the last word. If there are none to give, the shell offers file names. */
export async function complete(program: Command, line: readonly string[]): Promise<string[]> {
  const words = line.map((word) => word.replace(/^['"]|['"]$/g, ""));
  const current = words.pop() ?? "";
  let command = program;
  let position = 0;
  let awaited: Option | undefined;
  let dir = process.env.MUSTER_DIR || packagedClientDir();
  const options = (): Option[] => [...new Set([...command.options, ...program.options])];
  for (const word of words) {
    const sub = position === 0 && command.commands.find((each) => each.name() === word);
    if (word === "--") return [];
    if (awaited) {
      if (awaited.long === "--dir") dir = word;
      awaited = undefined;
    } else if (word.startsWith("-")) awaited = options().find(({ long, required }) => required && long === word);
    else if (sub) command = sub;
    else position++;
  }

  const argument = command.registeredArguments[position];
  const candidates = async (): Promise<readonly string[]> => {
    if (awaited) return awaited.argChoices ?? fromMesh(awaited.name(), current, dir);
    if (current.startsWith("-")) return [...options().flatMap(({ long }) => long ?? []), "--help"];
    if (command.commands.length > 0)
      return command
        .createHelp()
        .visibleCommands(command)
        .map((each) => each.name());
    return argument?.argChoices ?? fromMesh(argument?.name() ?? "", current, dir);
  };
  return (await candidates()).filter((word) => word.startsWith(current)).sort();
}

/** By the name of the argument or option that takes them. */
async function fromMesh(name: string, prefix: string, dir: string | undefined): Promise<string[]> {
  const ask = async (list: (mesh: Mesh) => Promise<string[]>): Promise<string[]> =>
    Promise.race([connect({ dir, retryMs: 0 }).then(list), sleep(patienceMs).then(() => [])]).catch(() => []);

  if (["target", "gateway", "via", "member", "explain", "history"].includes(name)) {
    if (prefix.startsWith("N@"))
      return ask(async (mesh) => (await mesh.groups.list()).map((group) => `N@${group.name}`));
    if (!/^[\w.-]*$/.test(prefix)) return [];
    return ask(async (mesh) => (await mesh.members(`${prefix}*`)).members.map(({ id }) => id));
  }
  if (name === "runbook") return ask(async (mesh) => (await mesh.runbooks.list()).map((runbook) => runbook.name));
  if (name === "schedule") return ask(async (mesh) => (await mesh.schedules.list()).map((schedule) => schedule.name));
  if (name !== "function") return [];
  const [{ builtins }, added] = await Promise.all([
    import("@muster/agent"),
    ask(async (mesh) => (await mesh.modules.list(prefix)).filter(isListed).map((module) => module.name)),
  ]);
  return [...builtins.map((builtin) => builtin.name), ...added];
}
