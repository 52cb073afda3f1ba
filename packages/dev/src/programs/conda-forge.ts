import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { removeFolder } from "./cache.ts";
import { findProgram } from "./find-program.ts";
import { micromamba } from "./micromamba.ts";
import type { Source } from "./recipe.ts";
import { runTool } from "./run-tool.ts";

const systemBundles = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

export interface CondaProgram {
  /** Package specs: "grpcurl", "ruff=0.16". */
  readonly packages: readonly string[];
  /** The program's name in the environment's `bin`. */
  readonly command: string;
}

/** An environment of its own with packages from conda-forge, and from no other channel. */
export function condaForge(program: CondaProgram): Source {
  return {
    name: "conda-forge",
    key: JSON.stringify(["conda-forge", program.packages, program.command]),
    async fetch(folder, onProgress) {
      const installer = await findProgram(micromamba, onProgress);
      const prefix = join(folder, "env");
      // Downloads are private too, so that a fetch that is killed cannot spoil the next.
      const scratch = join(folder, "scratch");
      await mkdir(scratch);
      const channel = ["--override-channels", "--channel", "conda-forge"];
      await runTool(installer, ["create", "--yes", "--prefix", prefix, ...channel, ...program.packages], {
        env: {
          MAMBA_ROOT_PREFIX: scratch,
          CONDA_PKGS_DIRS: join(scratch, "pkgs"),
          XDG_CACHE_HOME: scratch,
          // With the real HOME, micromamba would list the environment among the user's own, in ~/.conda.
          HOME: scratch,
          ...userSettings(),
          ...(await trustSettings(scratch)),
        },
      });
      await removeFolder(scratch);
      return join(prefix, "bin", program.command);
    },
  };
}

/** The user's proxies and mirrors still apply, though HOME is elsewhere. */
function userSettings(): Record<string, string> {
  const files = { CONDARC: join(homedir(), ".condarc"), MAMBARC: join(homedir(), ".mambarc") };
  return Object.fromEntries(Object.entries(files).filter(([name, file]) => !process.env[name] && existsSync(file)));
}

/** A minimal system has no CA certificates, which micromamba needs; Node carries its own. */
async function trustSettings(scratch: string): Promise<Record<string, string>> {
  const { MAMBA_SSL_VERIFY, CONDA_SSL_VERIFY, REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE } = process.env;
  if (MAMBA_SSL_VERIFY || CONDA_SSL_VERIFY || REQUESTS_CA_BUNDLE || CURL_CA_BUNDLE) return {};
  if (systemBundles.some(existsSync)) return {};
  const bundle = join(scratch, "ca.pem");
  const extra = process.env.NODE_EXTRA_CA_CERTS ? await readFile(process.env.NODE_EXTRA_CA_CERTS, "utf8") : "";
  await writeFile(bundle, [...rootCertificates, extra].join("\n"));
  return { MAMBA_SSL_VERIFY: bundle };
}
