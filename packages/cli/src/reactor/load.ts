import { realpathSync } from "node:fs";
import { Module } from "node:module";
import { pathToFileURL } from "node:url";
import { messageOf } from "@muster/base";
import { invalid, readTextFile } from "@muster/protocol";
import { getDefaultRegistry, type Registry } from "@muster/reactor";
import { provided } from "./provided.ts";
import { registerHooks } from "./register-hooks.ts";

/** Runs a reactor's file, and returns the handlers that it registered. */
export async function loadHandlers(file: string): Promise<Registry> {
  // Reading it first gives clearer errors than Node would.
  readTextFile(file);
  const path = realpathSync(file);
  const url = pathToFileURL(path).href;
  process.setSourceMapsEnabled(true);
  registerHooks(url);
  await provideToRequire();
  try {
    await import(url);
  } catch (error) {
    // These two only shape the message for the reader.
    const line = /^:(\d+)/.exec(String((error as Error)?.stack).split(path)[1] ?? "")?.[1];
    const reason = messageOf(error).replace(/^Transform failed.*\n.*?ERROR: /, "");
    throw invalid(`cannot load ${file}${line ? `, line ${line}` : ""}: ${reason}`);
  }
  return getDefaultRegistry();
}

/** Module hooks do not apply to `require`, so it is patched. */
async function provideToRequire(): Promise<void> {
  const libraries = new Map<string, unknown>();
  for (const name of provided.keys()) libraries.set(name, await import(name));
  const { require } = Module.prototype;
  Module.prototype.require = function (id: string) {
    return libraries.get(id) ?? require.call(this, id);
  };
}
