import type { ExecutionJson } from "@muster/protocol";
import { plainText, shellWord } from "@muster/text";

/** As `plainText`, but it drops nothing: an approver must see a colour code or a carriage return too. */
export const exactText = (text: string): string =>
  plainText(text.replaceAll("\x1b", "\\x1b").replaceAll("\r", "\\x0d"));

/** Each value is quoted, so that one with a line break cannot pass for two parameters. */
export function parameterWords({ parameters, secrets }: ExecutionJson): string[] {
  const words = Object.entries(parameters).map(([name, value]) => `${name}=${exactText(shellWord(value))}`);
  return [...words.sort(), ...secrets.map((name) => `${name}=(secret)`)];
}
