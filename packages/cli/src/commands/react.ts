import { basename, extname } from "node:path";
import { lineOf, type Mesh } from "@muster/client";
import { checkName, invalid, isJobId, MusterError } from "@muster/protocol";
import { type Command, Option } from "commander";
import { print, printed, printJson, printTable, timeText, warn } from "../display/terminal.ts";
import { asInteger, examples, logLevelSetting, withMesh } from "../options.ts";
import { stopSignal } from "../signals.ts";

interface Flags {
  readonly name?: string;
  readonly explain?: string;
  readonly history?: string;
  readonly json?: boolean;
  readonly concurrency: number;
  readonly logLevel: string;
}

export function addReactorCommands(program: Command): void {
  program
    .command("react")
    .description("run the handlers in a TypeScript or JavaScript file as the fleet changes, until SIGTERM or Ctrl-C")
    .argument("<file>", 'it imports "muster-mesh/reactor"')
    .option("--name <name>", "what its progress is stored under (default: the file's name, less its extension)")
    .option("--concurrency <n>", "how many handlers may be at work at once", asInteger(1), 16)
    .option("--explain <id>", "run nothing: say which handlers would fire for this member or job, and why not")
    .addOption(
      new Option("--history <id>", "run nothing: list the attempts for this member or job").conflicts("explain"),
    )
    .option("--json", "with --explain or --history: print lines of JSON")
    .addOption(logLevelSetting())
    .addHelpText("after", examples("muster react fleet.ts", "muster react fleet.ts --explain web-1"))
    .action(async (file: string, flags: Flags, command: Command) => {
      const name =
        flags.name ??
        basename(file, extname(file))
          .replace(/[^\w.-]/g, "_")
          .replace(/^[_.-]+/, "");
      checkName("the reactor's name", name);
      await withMesh(command, (mesh) => {
        if (flags.history !== undefined) return showHistory(mesh, name, flags.history, flags);
        return flags.explain === undefined
          ? react(mesh, name, file, flags)
          : showReasons(mesh, file, flags.explain, flags);
      });
      // The file, or a handler that was cut short, may have left a timer.
      await printed();
      process.exit();
    });

  const reactor = program
    .command("reactor")
    .description("list and remove what the mesh keeps for reactors")
    .addHelpText("after", examples("muster reactor list"));

  reactor
    .command("list")
    .description("list the reactors that have run")
    .option("--json", "print one line of JSON for each reactor")
    .addHelpText("after", examples("muster reactor list"))
    .action(({ json }: Flags, command: Command) =>
      withMesh(command, async (mesh) => {
        const reactors = await mesh.reactors.list();
        if (json) reactors.forEach(printJson);
        else
          printTable(
            ["NAME", "STATE", "ADDRESS"],
            reactors.map(({ name, active, address }) => [name, active ? "active" : "stopped", address]),
          );
      }),
    );

  reactor
    .command("remove")
    .description("delete a stopped reactor's progress and history, and release its finalizers")
    .argument("<name>")
    .addHelpText("after", examples("muster reactor remove fleet"))
    .action((name: string, _flags, command: Command) => withMesh(command, (mesh) => mesh.reactors.remove(name)));
}

const loadHandlers = async (file: string) => (await import("../reactor/load.ts")).loadHandlers(file);

async function react(mesh: Mesh, name: string, file: string, { concurrency, logLevel }: Flags): Promise<void> {
  const [{ runReactor }, { createLogger }] = await Promise.all([import("@muster/reactor"), import("../log.ts")]);
  const registry = await loadHandlers(file);
  const logger = createLogger(logLevel).child({ reactor: name });
  if (registry.resources.length === 0) logger.warn(`${file} registers no handler`);
  process.on("unhandledRejection", (err) => logger.error({ err }, "a promise that nobody waited for has failed"));
  // If such an error ended the process, its handler would run again at each start, and no other handler could finish.
  process.on("uncaughtException", (err) => logger.error({ err }, "a callback has thrown, and nobody caught it"));
  await runReactor({ mesh, name, registry, logger, concurrency, signal: stopSignal() });
}

async function showReasons(mesh: Mesh, file: string, id: string, { json }: Flags): Promise<void> {
  const { explain } = await import("@muster/reactor");
  const registry = await loadHandlers(file);
  checkName("the id", id);
  const [member] = (await mesh.members(`L@${id}`)).members;
  if (!member && !isJobId(id)) throw new MusterError("NOT_FOUND", `there is no member ${id}`);
  const reasons = member ? explain(registry, "agent", lineOf(member)) : explain(registry, "job", await mesh.job(id));
  if (json) reasons.forEach(printJson);
  else if (reasons.length === 0) print(`${file} has no handler for ${member ? "agents" : "jobs"}`);
  else
    printTable(
      ["HANDLER", "ON", "VERDICT"],
      reasons.map(({ handler, cause, fires, reason }) => [
        handler,
        cause,
        fires ? `would fire ${reason}` : `would not fire: ${reason}`,
      ]),
    );
}

async function showHistory(mesh: Mesh, name: string, id: string, { json }: Flags): Promise<void> {
  const { readHistory } = await import("@muster/reactor");
  if (!(await mesh.reactors.list()).some((reactor) => reactor.name === name))
    throw invalid(`no reactor named ${name} has run`);
  const entries = [...(await readHistory(mesh, name, "agent", id)), ...(await readHistory(mesh, name, "job", id))];
  if (json) entries.forEach(printJson);
  else if (entries.length === 0) warn(`no handler of ${name} has run for ${id}`);
  else
    printTable(
      ["TIME", "HANDLER", "CAUSE", "ATTEMPT", "OUTCOME"],
      entries.map(({ at, handler, cause, attempt, outcome, message }) => [
        timeText(at),
        handler,
        cause,
        String(attempt),
        message ? `${outcome}: ${message}` : outcome,
      ]),
    );
}
