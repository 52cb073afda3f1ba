import { cleanEnv, runToEnd } from "./process.ts";
import { program } from "./programs.ts";

export interface ComposeService {
  readonly build?: object;
  readonly user?: string;
  readonly command: string[];
  readonly environment?: Record<string, string>;
  readonly healthcheck?: { test: string[] };
  readonly depends_on?: Record<string, { condition: string }>;
  readonly deploy?: { replicas: number };
  readonly stop_signal?: NodeJS.Signals;
  readonly networks?: Record<string, unknown>;
  readonly ports?: { host_ip: string; published: string; target: number }[];
  readonly volumes: { type: string; source: string; target: string }[];
}

export type ComposeServices = Record<string, ComposeService>;

/** The services of docker-compose.yml as Compose itself understands them, with these variables and no `.env`. */
export async function readComposeFile(variables: NodeJS.ProcessEnv = {}, override?: string): Promise<ComposeServices> {
  const args = [
    "--file",
    "docker-compose.yml",
    ...(override ? ["--file", override] : []),
    "--env-file",
    "/dev/null",
    "config",
    "--format",
    "json",
  ];
  const { code, stdout, stderr } = await runToEnd(await program("docker-compose"), args, { env: cleanEnv(variables) });
  if (code !== 0 || stderr !== "") throw new Error(`docker-compose config: ${stderr}`);
  // The output is itself a compose file, in which a dollar sign is still doubled.
  return JSON.parse(stdout.replaceAll("$$", "$")).services;
}

export function shareNetwork(one: ComposeService, other: ComposeService): boolean {
  return Object.keys(one.networks ?? {}).some((name) => name in (other.networks ?? {}));
}
