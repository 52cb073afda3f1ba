import { X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import {
  checkFormat,
  invalid,
  loginFileName,
  MusterError,
  type OptionNames,
  readJsonFile,
  readTextFile,
} from "@muster/protocol";

const clientFileFormat = 1;

/** Each setting comes from here, else from its variable, else from `login.json` if `muster login` wrote one, else from `client.json`. */
export interface ConnectOptions {
  /** The folder that holds `client.json`. Default: `MUSTER_DIR`, then `~/.muster`. */
  readonly dir?: string | undefined;
  /** `host:port`, or a `wss://` URL. Variable: `MUSTER_SERVER`. */
  readonly server?: string | undefined;
  /** An API token. Variable: `MUSTER_TOKEN`. */
  readonly token?: string | undefined;
  /** The mesh's CA: PEM, or the path of a file that holds it. Variable: `MUSTER_CA`. */
  readonly ca?: string | Uint8Array | undefined;
  /** A W3C trace context, which every call and job then continues. Variable: `TRACEPARENT`. */
  readonly traceparent?: string | undefined;
  /** How long a call that is safe to repeat goes on trying while the mesh is unavailable. Default: 2 s. */
  readonly retryMs?: number | undefined;
  /** How long a job's watcher waits for a mesh that has gone away. Default: 10 minutes. */
  readonly resumeMs?: number | undefined;
}

export const connectOptions: OptionNames<ConnectOptions> = {
  dir: true,
  server: true,
  token: true,
  ca: true,
  traceparent: true,
  retryMs: true,
  resumeMs: true,
};

export interface Settings {
  readonly server: string;
  readonly token: string;
  readonly ca: string;
}

export function findSettings(options: ConnectOptions, env: NodeJS.ProcessEnv): Settings {
  const given = {
    server: options.server || env.MUSTER_SERVER,
    token: options.token || env.MUSTER_TOKEN,
    ca: options.ca instanceof Uint8Array ? Buffer.from(options.ca).toString() : options.ca || env.MUSTER_CA,
  };
  const dir = options.dir || env.MUSTER_DIR || join(homedir(), ".muster");
  const path = join(dir, existsSync(join(dir, loginFileName)) ? loginFileName : "client.json");
  const missing = Object.entries(given).flatMap(([name, value]) => (value ? [] : `MUSTER_${name.toUpperCase()}`));
  if (missing.length > 0 && !existsSync(path)) {
    throw new MusterError(
      "FAILED_PRECONDITION",
      `there is no ${path}: start a mesh with \`muster dev\`, name its folder with --dir, or set ${missing.join(", ")}`,
    );
  }
  const stored = missing.length > 0 ? readJsonFile(path) : {};
  checkFormat(path, stored.format ?? clientFileFormat, clientFileFormat);

  const setting = (name: keyof Settings): string => {
    const value = given[name] || stored[name];
    if (typeof value !== "string" || value.trim() === "") throw invalid(`${path} has no "${name}"`);
    return value.trim();
  };
  const token = setting("token");
  if (!/^[!-~]+$/.test(token)) throw invalid("the token holds a space or a character that no token has");
  return { server: setting("server"), token, ca: readCa(setting("ca")) };
}

function readCa(pemOrPath: string): string {
  const isPem = pemOrPath.includes("-----BEGIN");
  const lines = (isPem ? pemOrPath : readTextFile(pemOrPath)).split("\n").map((line) => line.trim());
  const pem = `${lines.filter(Boolean).join("\n")}\n`;
  try {
    new X509Certificate(pem);
  } catch {
    throw invalid(`${isPem ? "the CA" : pemOrPath} is not a certificate in PEM form, such as the mesh's ca.pem`);
  }
  return pem;
}
