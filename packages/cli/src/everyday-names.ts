/** The commands in everyday-commands.ts. */
export const everydayNames = [
  ...["run", "sh", "exec", "push", "pull", "job", "history", "function"],
  ...["shell", "rsh", "forward", "proxy", "tunnel", "execution", "schedule", "notify"],
  ...["agents", "label", "annotate", "remove", "context", "group", "token", "whoami", "audit"],
];

/** `args` are the words after the program's name. */
export function isEveryday(args: readonly string[]): boolean {
  const [first = "", second = "", third = ""] = args;
  const name = first === "--dir" ? third : first.startsWith("--dir=") ? second : first;
  return name === "--version" || everydayNames.includes(name);
}
