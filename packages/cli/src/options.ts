import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, quote } from "@muster/base";
import { connect, type Mesh } from "@muster/client";
import { formatDuration, invalid, parseDuration } from "@muster/protocol";
import { type Address, parseAddress } from "@muster/transport";
import { type Command, InvalidArgumentError, Option } from "commander";
import { packagedClientDir } from "./server-package/packaged-dir.ts";

export function examples(...commands: string[]): string {
  return `\nExample${commands.length > 1 ? "s" : ""}:\n${commands.map((command) => `  ${command}`).join("\n")}`;
}

/**
 * An option that a variable can set too: `--max-runs` is `MUSTER_MAX_RUNS`. A variable that is empty,
 * as compose files and unit files leave them, says nothing, unless `emptyCounts`. A switch is on for
 * 1, true, yes or on.
 */
export function setting(flags: string, description: string, { emptyCounts = false } = {}): Option {
  const option = new Option(flags, description);
  dropIfUnset(option.env(`MUSTER_${option.name().toUpperCase().replaceAll("-", "_")}`), emptyCounts);
  return option;
}

/** Deletes an option's variable if that says nothing. */
export function dropIfUnset(option: Option, emptyCounts: boolean): void {
  const { envVar: variable = "" } = option;
  const value = process.env[variable] ?? "";
  // Commander would take any value at all for "on".
  const unset = option.isBoolean() ? !/^(1|true|yes|on)$/i.test(value) : value === "" && !emptyCounts;
  if (unset) delete process.env[variable];
}

/** The folder that the user named, if any. */
export function givenDir(command: Command): string | undefined {
  const dir: string | undefined = command.optsWithGlobals().dir || process.env.MUSTER_DIR;
  return dir ? resolve(dir) : undefined;
}

export function meshDir(command: Command): string {
  return givenDir(command) ?? join(homedir(), ".muster");
}

/** Where a client finds its credentials, unless that is in ~/.muster. */
export function clientDir(command: Command): string | undefined {
  return givenDir(command) ?? packagedClientDir();
}

export async function withMesh(command: Command, work: (mesh: Mesh) => Promise<unknown>): Promise<void> {
  const mesh = await connect({ dir: clientDir(command) });
  try {
    await work(mesh);
  } finally {
    await mesh.close();
  }
}

export function asMs(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function asInteger(min: number, max = 2 ** 31 - 1): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

/** For an option that may be repeated, each time with one KEY=VALUE. */
export function asPairs(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("It must be KEY=VALUE.");
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

/** For an option that may be repeated, or given a list with commas. */
export function asList(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean),
  ];
}

export function asAddress(text: string): Address {
  if (!/:\d+$/.test(text)) throw new InvalidArgumentError("It must be HOST:PORT.");
  return parseAddress(text);
}

export function metricsSetting(): Option {
  return setting("--metrics-listen <host:port>", "serve Prometheus's /metrics there, over plain HTTP").argParser(
    asAddress,
  );
}

export function logLevelSetting(): Option {
  return setting("--log-level <level>", "what to log, as JSON on standard error")
    .choices(["debug", "info", "warn", "error"])
    .default("info");
}

export function durationSetting(name: string, description: string, defaultMs: number): Option {
  return setting(`--${name} <duration>`, description).argParser(asMs).default(defaultMs, formatDuration(defaultMs));
}

export function parseChanges(what: "label" | "annotation", words: readonly string[]): Record<string, string | null> {
  const changes = new Map<string, string | null>();
  for (const word of words) {
    const [, key, value] = /^([^=]+)(?:=(.*)|-)$/s.exec(word) ?? [];
    if (key === undefined)
      throw invalid(`${quote(word)} is neither KEY=VALUE, which sets the ${what}, nor KEY-, which removes it`);
    if (changes.has(key)) throw invalid(`the ${what} ${quote(key)} is given twice`);
    changes.set(key, value ?? null);
  }
  return Object.fromEntries(changes);
}
