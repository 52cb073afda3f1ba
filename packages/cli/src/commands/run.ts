import { existsSync } from "node:fs";
import type { JobHandle, Mesh, RunOptions } from "@muster/client";
import { invalid } from "@muster/protocol";
import { parseJobArguments, plural } from "@muster/text";
import { type Command, Option } from "commander";
import { type DisplayOptions, warnOfUnknownIds, withDisplayOptions, withExitOptions } from "../display/show-job.ts";
import { print, printJson, warn } from "../display/terminal.ts";
import { asMs, asPairs, examples, withMesh } from "../options.ts";
import { confirmKeysIn, strictOption, warnOfUnknownKeys } from "../target-keys.ts";
import { type CommandFlags, withCommandOptions, withInput } from "./command-options.ts";
import { liveHelp, runLive } from "./live.ts";
import { type RolloutFlags, rolloutOptionsOf, withRolloutFlags } from "./rollout-flags.ts";
import { waitForJob } from "./wait-for-job.ts";

interface Flags
  extends DisplayOptions,
    CommandFlags,
    RolloutFlags,
    Pick<RunOptions, "user" | "cwd" | "env" | "sensitive" | "requestId" | "check" | "diff" | "title"> {
  readonly label?: Record<string, string>;
  readonly annotation?: Record<string, string>;
  readonly async?: boolean;
  readonly strict?: boolean;
  readonly dryRun?: boolean;
  readonly timeout?: number;
  readonly splay?: number;
  readonly waitOnline?: number;
}

export function jobCommand(program: Command, name: string): Command {
  const command = program
    .command(name)
    .argument("<target>", "the members, such as 'web-*' or 'I@env:prod and not db*'")
    .option("--timeout <duration>", "limit each run to this, such as 30s, and then end all its processes", asMs)
    .option("--user <name>", "run as this user, with its groups, its home and a clean environment")
    .option("--cwd <dir>", "start each run in this folder (default: the user's home)")
    .option("--env <key=value>", "add a variable to each run's environment; may be repeated", asPairs)
    .option("--splay <duration>", "have each member wait a random time up to this", asMs)
    .option("--wait-online <duration>", "keep the run this long for a member that is away", asMs)
    .option("--check", "say what would change, and change nothing; a function that cannot do so runs nothing")
    .option("--diff", "have a module or a push show how things differ before and after")
    .option("--title <text>", "say what the job is for, in listings")
    .option("--label <key=value>", "give the job a label; may be repeated", asPairs)
    .option("--annotation <key=value>", "give the job an annotation; may be repeated", asPairs)
    .option("--sensitive", "keep the arguments and output secret")
    .option("--request-id <id>", "make a retry safe: the same id gives the same job")
    .addOption(strictOption())
    .option("--dry-run", "list the members and check permission; run nothing")
    .addOption(new Option("--async", "print the job's id and return").conflicts(["dryRun", "follow"]));
  return withExitOptions(withDisplayOptions(withRolloutFlags(command)));
}

type Call = Pick<RunOptions, "args" | "kwargs">;
type OnJob = (command: Command, target: string, name: string, call: Call) => Promise<void>;

/** `line` is what `program` parses. `onJob` gets the job in place of the mesh, as when it is to be scheduled. */
export function addRunCommands(program: Command, line: readonly string[] = process.argv, onJob: OnJob = submit): void {
  /** `argv` is what the job would run. */
  const jobOrLive = (command: Command, target: string, name: string, call: Call, argv: string[]): Promise<void> => {
    if (!command.opts().live) return onJob(command, target, name, call);
    if (onJob !== submit) throw invalid("--live needs a caller to show the output to, so it cannot be scheduled");
    return runLive(command, target, argv);
  };

  withCommandOptions(jobCommand(program, "run"))
    .description("call a function on the members that a target matches")
    .argument("<function>", "such as test.ping; sys.doc explains them all")
    .argument("[args...]", "positional arguments, and named ones as KEY=TEXT or KEY:=JSON")
    .addHelpText(
      "after",
      examples("muster run '*' test.ping", "muster run 'web-*' file.write /etc/motd content=hello mode=0644"),
    )
    .action((target: string, name: string, words: string[], _flags, command: Command) => {
      const dashes = line.indexOf("--");
      return onJob(command, target, name, parseJobArguments(name, words, dashes === -1 ? 0 : line.length - dashes - 1));
    });

  withCommandOptions(jobCommand(program, "sh"))
    .description("run a command through the shell")
    .option("--live", liveHelp)
    .argument("<script>", "the whole command, in quotes")
    .allowExcessArguments()
    .addHelpText(
      "after",
      examples("muster sh '*' 'df -h / | tail -1'", "muster sh 'web-*' --batch 10% 'systemctl restart nginx'"),
    )
    .action((target: string, script: string, _flags, command: Command) => {
      if (command.args.length > 2)
        throw invalid("sh takes a target and one script: put each in quotes, as in muster sh '*' 'uname -sr'");
      return jobOrLive(command, target, "cmd.run", { args: [script] }, ["/bin/sh", "-c", "--", script]);
    });

  withCommandOptions(jobCommand(program, "exec"))
    .description("run a program with no shell")
    .option("--live", liveHelp)
    .usage("[options] <target> -- <program> [args...]")
    .argument("<program...>", "the program and its arguments, which arrive exactly as they are")
    .addHelpText("after", examples("muster exec '*' -- sha256sum /bin/sh"))
    .action((target: string, args: string[], _flags, command: Command) =>
      jobOrLive(command, target, "cmd.exec", { args }, args),
    );
}

/** What a job's flags ask for. */
export function runOptionsOf(command: Command, call: Call): RunOptions {
  const flags = command.opts<Flags>();
  const { user, cwd, env, sensitive, requestId, check, diff, title } = flags;
  if (requestId === "") throw invalid("the request id is empty");
  const durations = { timeoutMs: flags.timeout, splayMs: flags.splay, waitOnlineMs: flags.waitOnline };
  return {
    ...call,
    ...durations,
    strict: flags.strict,
    ...rolloutOptionsOf(flags),
    labels: flags.label,
    annotations: flags.annotation,
    user,
    cwd,
    env,
    sensitive,
    requestId,
    check,
    diff,
    title,
    singleMember: flags.raw,
    ...(flags.okExit && { okExitCodes: flags.okExit }),
  };
}

export function submit(
  command: Command,
  target: string,
  name: string,
  call: Call,
  publish = (mesh: Mesh, options: RunOptions): JobHandle => mesh.run(target, name, options),
): Promise<void> {
  const flags = command.opts<Flags>();
  const given = runOptionsOf(command, call);
  return withMesh(command, async (mesh) => {
    if (!flags.dryRun) await confirmKeysIn(mesh, target, flags);
    const options = await withInput(mesh, target, name, given, flags);
    if (!flags.dryRun) return waitForJob(publish(mesh, options), { ...flags, diff: flags.diff ?? false });
    const local = command.name() === "push" ? command.args[1] : name === "cmd.script" ? call.args?.[0] : undefined;
    if (local !== undefined && !existsSync(local)) throw invalid(`cannot read ${local}: no such file or directory`);
    const { members, unknownIds, unknownKeys } = await mesh.dryRun(target, name, options);
    warnOfUnknownIds(unknownIds);
    warnOfUnknownKeys(unknownKeys);
    for (const { id, online, canary } of members) {
      if (flags.json) printJson({ agent: id, online, canary });
      else print(`${id}${canary ? " (canary)" : ""}${online ? "" : " (away)"}`);
    }
    if (!flags.json) warn(`a dry run: ${name} would run on ${plural(members.length, "member")}`);
  });
}
