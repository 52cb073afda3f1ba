import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isJsonObject, type JsonObject, quote } from "@muster/base";
import {
  blankModule,
  checkModuleName,
  childEnvironment,
  invalid,
  isPasswordName,
  type Module,
  parameterTypes,
  readTextFile,
} from "@muster/protocol";
import type { Bundler } from "../bundler.ts";
import { marksInComments, noLogOf, noMarks } from "../no-log.ts";
import { bundleFile } from "./bundle-file.ts";
import type { Declared } from "./runner.ts";

const loadTimeoutSeconds = 10;

/** A module for each function that the file exports: NAME.EXPORT, and NAME for the default one. */
export async function readFunctions(
  path: string,
  source: string,
  runnerPath: string,
  bundler: Bundler,
): Promise<Module[]> {
  const program = await bundleFile(path, runnerPath);
  const exported = Object.entries(declarationsOf(path, program));
  if (exported.length === 0) throw invalid(`${path} exports no function`);
  const bundles = [bundler.add(new Map([["module.mjs", program]]))];
  return exported.map(([entry, { summary = "", parameters, honoursCheck }]) => {
    const name = entry === "default" ? source : `${source}.${entry}`;
    if (entry.includes(".")) throw invalid(`${path} exports ${quote(entry)}, and a function's name can have no dot`);
    checkModuleName(name);
    const checked = parameters === undefined ? undefined : checkedParameters(name, parameters);
    return {
      ...blankModule,
      name,
      summary: String(summary),
      style: "MODULE_STYLE_JAVASCRIPT",
      bundles,
      entry,
      honoursCheck: honoursCheck === true,
      parametersJson: checked ? JSON.stringify(checked) : "",
      noLog: secretsAmong(checked, readTextFile(path)),
    };
  });
}

/** Loads the file in a process of its own, since the file may throw, exit or loop for ever. */
function declarationsOf(path: string, program: Buffer): Record<string, Declared> {
  const folder = mkdtempSync(join(tmpdir(), "muster-module-"));
  try {
    const [programPath, returnPath] = [join(folder, "module.mjs"), join(folder, "returned.json")];
    writeFileSync(programPath, program);
    const { signal } = spawnSync(process.execPath, [programPath], {
      input: JSON.stringify({ returnPath }),
      stdio: ["pipe", "ignore", "ignore"],
      timeout: loadTimeoutSeconds * 1000,
      env: childEnvironment(),
      killSignal: "SIGKILL",
    });
    const ended = signal === "SIGKILL" ? `it was still loading after ${loadTimeoutSeconds} s` : "it exits as it loads";
    const { value, error } = existsSync(returnPath)
      ? JSON.parse(readFileSync(returnPath, "utf8"))
      : { value: null, error: ended };
    if (error) throw invalid(`cannot load ${path}: ${error}`);
    return value;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

interface Parameter {
  readonly named?: true;
  readonly noLog?: true;
}

/** The mesh withholds arguments by name. So if a secret can be given by position, it must withhold them all. */
function secretsAmong(declared: Record<string, Parameter> | undefined, source: string): Module["noLog"] {
  if (declared === undefined) return noLogOf([marksInComments(source)]);
  const commented = marksInComments(source).secret;
  const secrets = Object.entries(declared).filter(
    ([key, { noLog }]) => commented.includes(key) || noLog || isPasswordName(key),
  );
  const secret = [...commented, ...secrets.map(([key]) => key)];
  return noLogOf([{ ...noMarks, secret, hasUnnamed: secrets.some(([, { named }]) => !named) }]);
}

function checkedParameters(name: string, parameters: unknown): Record<string, Parameter> {
  if (!isJsonObject(parameters)) throw invalid(`the parameters of ${name} must be an object, such as { path: "text" }`);
  const checked = Object.entries(parameters).map(([key, declared]) => {
    const parameterError = (problem: string): Error => invalid(`the parameter ${quote(key)} of ${name} ${problem}`);
    const {
      type = "text",
      help = "",
      required,
      named,
      noLog,
      ...rest
    } = isJsonObject(declared) ? declared : ({ type: declared } as JsonObject);
    const [unknownKey] = Object.keys(rest);
    if (!/^[A-Za-z_]\w*$/.test(key)) throw parameterError("needs a name of letters, digits and _");
    if (unknownKey !== undefined)
      throw parameterError(`has ${quote(unknownKey)}, and can have only type, help, required, named and noLog`);
    if (!parameterTypes.some((known) => known === type))
      throw parameterError(`needs one of the types ${parameterTypes.join(", ")}`);
    return [
      key,
      {
        type,
        help: String(help),
        required: Boolean(required) || undefined,
        named: Boolean(named || noLog) || undefined,
        noLog: Boolean(noLog) || undefined,
      },
    ];
  });
  return Object.fromEntries(checked);
}
