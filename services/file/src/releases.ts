import { checkSha256, checkVersion, fromMs, MusterError, version as own, type ReleaseInit } from "@muster/protocol";
import { byKey, type Handlers, type Logger, pageOf } from "@muster/runtime";
import { checkedRead } from "./checked-read.ts";
import type { ContentStore } from "./contents.ts";
import type { FileStore } from "./file-store.ts";
import { OwnRelease } from "./own-release.ts";
import { ReleaseCatalogue } from "./release-catalogue.ts";
import { nameOf, type ReleaseStore, type StoredRelease } from "./release-store.ts";

export function releaseHandlers(
  releases: ReleaseStore,
  files: FileStore,
  contents: ContentStore,
  packageDir: string | undefined,
  log: Logger,
): Omit<Handlers<"ReleaseService">, "CreateInstallLine"> {
  const catalogue = new ReleaseCatalogue(releases, files, contents);
  const ownRelease = new OwnRelease(packageDir, catalogue, log);

  return {
    async ListReleases(request, { signal }) {
      const { version } = request;
      if (version) checkVersion(version);
      const ownProblem = [own, ""].includes(version) ? await ownRelease.ensure(signal) : undefined;
      const all = (await releases.list()).filter((release) => !version || release.version === version);
      const { page, nextPageToken } = pageOf(all.sort(byKey(nameOf)), request, nameOf);
      return { releases: page.map(toMessage), nextPageToken, ownVersion: own, ownProblem };
    },

    async AddRelease({ sha256 }) {
      checkSha256(sha256);
      const release = await catalogue.add(sha256);
      log.info({ version: release.version, arch: release.arch }, "added a release");
      return { release: toMessage(release) };
    },

    async RemoveRelease({ version }) {
      checkVersion(version);
      const found = (await releases.list()).filter((release) => release.version === version);
      const removable = found.filter((release) => !isOwn(release));
      if (removable.length === 0) {
        throw version === own
          ? new MusterError("FAILED_PRECONDITION", `${version} is the mesh's own release, which it would pack again`)
          : new MusterError("NOT_FOUND", `the mesh has no release ${version}`);
      }
      await releases.remove(removable);
      log.info({ version }, "removed a release");
      return {};
    },

    async *FetchRelease({ sha256 }) {
      checkSha256(sha256);
      if (!(await releases.list()).some((release) => [release.sha256, release.installerSha256].includes(sha256)))
        throw new MusterError("NOT_FOUND", "the mesh has no such release, or no longer: make the line again");
      for await (const data of checkedRead(contents, { sha256, offset: 0, length: 0 }, log)) yield { data };
    },
  };
}

/** What the mesh packed before it was upgraded is a release like any that was added. */
function isOwn({ build, version }: StoredRelease): boolean {
  return build !== undefined && version === own;
}

function toMessage(release: StoredRelease): ReleaseInit {
  return { ...release, addedAt: fromMs(release.addedAt), own: isOwn(release) };
}
