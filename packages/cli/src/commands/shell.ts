import type { ProcessOptions } from "@muster/client";
import type { Command } from "commander";
import { asPairs, examples, withMesh } from "../options.ts";
import { attach, terminalSize } from "../tunnels/attach.ts";

interface ShellFlags extends Pick<ProcessOptions, "user" | "cwd" | "env"> {
  readonly tty?: boolean;
}

const userHelp = "act as this user, with its groups, its home and a clean environment";

export function addShellCommands(program: Command): void {
  program
    .command("shell")
    .description("open a shell on a member; without a terminal, pass exact bytes both ways")
    .usage("[options] <member> [-- <program> [args...]]")
    .argument("<member>", "the member's id")
    .argument("[program...]", "a program and its arguments (default: the user's login shell)")
    .option("--user <name>", userHelp)
    .option("--cwd <dir>", "start in this folder (default: the user's home)")
    .option("--env <key=value>", "add a variable to the environment; may be repeated", asPairs)
    .option("-t, --tty", "use a terminal (default: if both the input and the output are one)")
    .option("-T, --no-tty", "use none")
    .addHelpText(
      "after",
      examples("muster shell web-1", "muster shell db-1 --user postgres -- pg_dump shop > shop.sql"),
    )
    .action((member: string, argv: string[], { tty, ...flags }: ShellFlags, command: Command) =>
      withMesh(command, async ({ tunnels }) => {
        const hasTerminal = tty ?? (process.stdin.isTTY && process.stdout.isTTY);
        const options = { ...flags, terminal: hasTerminal ? { ...terminalSize(), type: process.env.TERM } : undefined };
        const tunnel = await (argv.length > 0 ? tunnels.exec(member, argv, options) : tunnels.shell(member, options));
        await attach(tunnel, hasTerminal ? "terminal" : "pipes");
      }),
    );

  program
    .command("rsh")
    .description("run a command on a member as ssh would, for rsync and git")
    .argument("<member>", "the member's id, or USER@ID")
    .argument("<words...>", "they are joined with spaces, and given to the user's shell")
    .option("-l, --user <name>", userHelp)
    .addHelpText(
      "after",
      examples(
        "muster rsh web-1 'ls /srv | wc -l'",
        "rsync -a -e 'muster rsh' site/ web-1:/srv/site/",
        "GIT_SSH_COMMAND='muster rsh' git clone git@git-1:shop.git",
      ),
    )
    .action((login: string, words: string[], flags: { user?: string }, command: Command) =>
      withMesh(command, async ({ tunnels }) => {
        const at = login.lastIndexOf("@");
        const user = flags.user ?? (at < 0 ? undefined : login.slice(0, at));
        await attach(await tunnels.exec(login.slice(at + 1), words.join(" "), { user }), "pipes");
      }),
    );
}

/**
 * Puts `--` before the command of `rsh`, since rsync and git do not, and its words are not muster's options. The command is
 * the third word that is no option.
 */
export function protectRemoteWords(argv: readonly string[]): readonly string[] {
  const operands: number[] = [];
  for (let at = 2; at < argv.length && operands.length < 3 && argv[at] !== "--"; at++) {
    if (["--dir", "--user", "-l"].includes(argv[at] ?? "")) at++;
    else if (!argv[at]?.startsWith("-")) operands.push(at);
  }
  const [name = 0, , program] = operands;
  return argv[name] === "rsh" && program !== undefined ? argv.toSpliced(program, 0, "--") : argv;
}
