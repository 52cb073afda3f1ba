import { Argument, type Command } from "commander";
import { print } from "../display/terminal.ts";
import { examples } from "../options.ts";

/**
 * Each shell's script passes the line to `muster complete`. Neither expands the answer, so a name is only ever text.
 */
const scripts = {
  bash: `_muster() {
  local words line=\${COMP_LINE:0:COMP_POINT}
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  mapfile -t COMPREPLY < <("\${words[0]}" complete -- "\${words[@]:1}" 2>/dev/null)
}
complete -o default -F _muster muster`,
  zsh: `#compdef muster
_muster() {
  local -a found
  found=(\${(f)"$(\${words[1]} complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( \${#found} )); then compadd -a found; else _files; fi
}
compdef _muster muster`,
};

export function addCompletionCommands(program: Command): void {
  program
    .command("completion")
    .description("print a script that completes commands, options, members and functions")
    .addArgument(new Argument("<shell>").choices(Object.keys(scripts)))
    .addHelpText(
      "after",
      examples("muster completion bash >/etc/bash_completion.d/muster", "source <(muster completion zsh)"),
    )
    .action((shell: keyof typeof scripts) => print(scripts[shell]));

  program
    .command("complete", { hidden: true })
    .argument("[words...]", "the line so far; the last is the one to complete")
    .action(async (words: string[]) => {
      const { complete } = await import("../complete.ts");
      for (const word of await complete(program, words)) print(word);
      // A mesh that does not answer must not hold the prompt.
      process.stdout.write("", () => process.exit());
    });
}
