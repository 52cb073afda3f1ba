import { existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { quote, writeDurably } from "@muster/base";
import { invalid, readTextFile } from "@muster/protocol";

export type Settings = Readonly<Record<string, string>>;

/** Each value is written in single quotes, which systemd and Node read alike. */
export function checkSettings(settings: Settings): void {
  for (const [name, value] of Object.entries(settings)) {
    if (/['\p{Cc}]/u.test(value))
      throw invalid(`${name} cannot be ${quote(value)}: it has a quote or a control character`);
  }
}

/** Sets these variables in a file of settings, and keeps its other lines. Returns whether that changed the file. */
export function mergeSettings(path: string, settings: Settings): boolean {
  const lines = existsSync(path) ? readTextFile(path).split("\n").filter(Boolean) : [heading];
  const wanted = Object.entries(settings).map(([name, value]) => `${name}='${value}'`);
  const others = lines.filter((line) => !Object.hasOwn(settings, line.replace(/=.*/, "").trim()));
  const isAsWanted = wanted.every((line) => lines.includes(line)) && lines.length === others.length + wanted.length;
  if (existsSync(path) && isAsWanted) return false;
  mkdirSync(dirname(path), { recursive: true });
  writeDurably(path, `${[...others, ...wanted].join("\n")}\n`);
  return true;
}

const heading = "# The agent's settings, as `muster agent --help` names them. It reads them when it starts.";
