import { formatBytes } from "@muster/base";
import {
  notOptions as _,
  checkOptions,
  compareVersions,
  failAsTooOld,
  guardMethods,
  hasReason,
  howToAddOwn,
  invalid,
  limits,
  MusterError,
  type OptionNames,
  type Release as ReleaseMessage,
} from "@muster/protocol";
import type { CallOptions } from "@muster/transport";
import type { Connection } from "./connection.ts";
import { compact, toIsoTime } from "./fields.ts";
import { Transfer, uploadFile } from "./files.ts";
import { jobOptions, type RunOptions } from "./run-options.ts";
import { type JoinTokenOptions, joinTokenOptions, toJoinRequest } from "./tokens.ts";

/** The archive of one version of the agent, for one architecture. */
export interface Release extends Pick<ReleaseMessage, "version" | "arch" | "sha256" | "size" | "glibc" | "own"> {
  /** RFC 3339. */
  readonly addedAt: string;
}

export interface ReleaseList {
  /** Newest version first. */
  readonly releases: Release[];
  /** Set if the mesh's own version is not among them: why not, and how to add it. */
  readonly advice?: string;
}

export interface InstallLineOptions {
  /** The join token to make, which has one use by default. With `false`, the line is for machines that have joined. */
  readonly token?: JoinTokenOptions | false | undefined;
  /** Default: the mesh's own. */
  readonly version?: string | undefined;
}

export interface InstallLine {
  /** For /bin/sh. It holds the token, and cannot be read again. */
  readonly line: string;
  /** The HTTP gateway, which the machine must be able to reach. */
  readonly url: string;
  readonly version: string;
}

type JobOptions = Pick<RunOptions, keyof typeof jobOptions>;

export interface UpgradeOptions extends JobOptions {
  /** Default: the mesh's own. */
  readonly version?: string | undefined;
  /** How long each new agent has to connect and run a command. Default: a minute. */
  readonly trialMs?: number | undefined;
}

export interface InstallOptions extends JobOptions {
  /** Default: the mesh's own. */
  readonly version?: string | undefined;
  /** Options for `muster agent install`, such as `["--allow", "test.*"]`. */
  readonly args?: readonly string[] | undefined;
}

export const upgradeOptions: OptionNames<UpgradeOptions> = { ...jobOptions, version: true, trialMs: true };
export const installOptions: OptionNames<InstallOptions> = { ...jobOptions, version: true, args: true };

/** How long to wait for a mesh that is packing its own release. */
const packingMs = 600_000;

/** The versions of the agent that the mesh installs and upgrades to. */
export class Releases {
  readonly #connection: Connection;

  static {
    guardMethods(Releases, { list: [], add: [_], remove: [_], installLine: [{ token: true, version: true }] });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async list(): Promise<ReleaseList> {
    const { releases: service } = this.#connection;
    const pages = await oncePacked(() =>
      this.#connection.allPages((pageToken, call) => service.ListReleases({ pageToken }, call)),
    );
    const releases = pages.flatMap((page) => page.releases.map(toRelease));
    const { ownProblem = "", ownVersion } = pages[0] ?? {};
    const isMissing = ownProblem !== "" && !releases.some(({ version }) => version === ownVersion);
    releases.sort((a, b) => compareVersions(b.version, a.version));
    return compact({ releases, advice: isMissing ? howToAddOwn(ownProblem) : undefined });
  }

  /** Uploads an archive, as `npm run package` writes. */
  async add(path: string): Promise<Release> {
    const connection = this.#connection;
    const transfer = new Transfer(connection, connection.options.signal);
    if (((await transfer.local.stat(path))?.size ?? 0) > limits.releaseBytes)
      throw invalid(`${path} is over the limit of ${formatBytes(limits.releaseBytes)}`);
    const sha256 = await uploadFile(transfer, path);
    const add = (call: CallOptions) => connection.releases.AddRelease({ sha256 }, { ...call, timeoutMs: packingMs });
    const { release } = await connection.repeat(add).catch(failAsTooOld("releases"));
    if (release === null) throw new MusterError("INTERNAL", "the mesh answered without the release");
    return toRelease(release);
  }

  /** Removes a version's archives, for every architecture. */
  async remove(version: string): Promise<void> {
    await this.#connection.releases
      .RemoveRelease({ version }, this.#connection.options)
      .catch(failAsTooOld("releases"));
  }

  /** A line of shell that makes a member of a bare machine. */
  async installLine({ token = {}, version: asked }: InstallLineOptions = {}): Promise<InstallLine> {
    if (token) checkOptions("token", token, joinTokenOptions);
    const request = { token: token ? toJoinRequest(token) : null, version: asked };
    const { releases, options } = this.#connection;
    const { line, url, version } = await oncePacked(() => releases.CreateInstallLine(request, options));
    return { line, url, version };
  }
}

/** The call of a function that takes a release, once the mesh is ready for it. */
export async function prepareRelease(
  connection: Connection,
  name: string,
  { version, trialMs, ...options }: UpgradeOptions & InstallOptions,
): Promise<RunOptions> {
  // On the wire it would mean the mesh's own.
  if (version === "") throw invalid("the version is empty");
  await oncePacked(() => connection.repeat((call) => connection.releases.ListReleases({ version }, call)));
  if ((await connection.repeat((call) => connection.file.GetModule({ name }, call))).module)
    throw new MusterError("FAILED_PRECONDITION", `a module has the name ${name}: add it again under another`);
  return {
    ...options,
    kwargs: { ...(version && { version }), ...(trialMs !== undefined && { trial: `${trialMs}ms` }) },
  };
}

/** The mesh waits a while before each refusal, so this needs no pause of its own. */
async function oncePacked<Response>(call: () => Promise<Response>): Promise<Response> {
  for (const deadline = performance.now() + packingMs; ; ) {
    try {
      return await call().catch(failAsTooOld("releases"));
    } catch (error) {
      if (!hasReason(error, "release_not_ready") || performance.now() > deadline) throw error;
    }
  }
}

function toRelease({ version, arch, sha256, size, glibc, own, addedAt }: ReleaseMessage): Release {
  return { version, arch, sha256, size, glibc, own, addedAt: toIsoTime(addedAt) ?? "" };
}
