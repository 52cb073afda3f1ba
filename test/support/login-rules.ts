// For tests under `describe.runIf(rootTestsWanted)`.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export function shellLine(words: readonly string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
}

/** The file that stands in for `path`. */
export function copyOf(path: string, dir: string): string {
  return join(dir, path.replaceAll("/", "-"));
}

/**
 * The words that run a command in a mount namespace where each of these files has been edited. The rest of the
 * machine, and so every other test, goes on seeing the files as they are.
 */
export function withEditedFiles(dir: string, edits: Record<string, (text: string) => string>): string[] {
  mkdirSync(dir, { recursive: true });
  const mounts = Object.entries(edits).map(([path, edit]) => {
    if (!existsSync(path)) throw new Error(`there is no ${path} to edit`);
    const copy = copyOf(path, dir);
    writeFileSync(copy, edit(readFileSync(path, "utf8")), { mode: 0o644 });
    return shellLine(["mount", "--bind", copy, path]);
  });
  return ["unshare", "--mount", "sh", "-ec", [...mounts, 'exec "$@"'].join("; "), "sh"];
}

/** The same, where logins have a umask of 077 and variables that only PAM reads rightly. */
export function withLoginRules(dir: string): string[] {
  return withEditedFiles(dir, {
    "/etc/pam.d/common-session": (text) => `${text}session optional pam_umask.so nousergroups\n`,
    "/etc/login.defs": (text) => `${text.replace(/^UMASK\b.*/m, "")}UMASK 077\n`,
    "/etc/environment": (text) => `${text}COMMENTED=bar# comment\n`,
    "/etc/security/pam_env.conf": (text) => `${text}EXPANDED DEFAULT=@{HOME}/bin\n`,
  });
}
