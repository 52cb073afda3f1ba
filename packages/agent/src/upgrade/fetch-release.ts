import { createWriteStream, statfsSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { formatBytes, messageOf } from "@muster/base";
import { agentFolderFormat, isVersion, type Release } from "@muster/protocol";
import { type FileClient, verified } from "@muster/transfer";
import type { Installation } from "../installation/installation.ts";
import { runTool } from "../installation/run-tool.ts";
import { RunFailure } from "../run-failure.ts";
import { complaintsIn } from "./upgrade-record.ts";

/** An upgrade leaves at least this much free, so that the journal and the machine's other work have room. */
const spareBytes = 32 * 1024 * 1024;

export const refused = (why: string): RunFailure => new RunFailure("upgrade_refused", why);

/** Picks the archive for this machine, and refuses one that could not run on this agent's folder. */
export function chooseRelease(releases: readonly Release[]): Release {
  const release = releases.find(({ arch }) => arch === process.arch);
  if (release === undefined) {
    const advice = "add one with `muster release add`";
    throw refused(`the mesh has no archive of ${releases[0]?.version} for ${process.arch}: ${advice}`);
  }
  const { version, folderFormat } = release;
  if (!isVersion(version)) throw refused("the release has no valid version");
  if (folderFormat < agentFolderFormat)
    throw refused(
      `this agent's folder has format ${agentFolderFormat}, and ${version} reads none past ${folderFormat}`,
    );
  return release;
}

/** Puts a release beside the current one, and sees that its command runs. The current one is not touched. */
export async function fetchRelease(
  installation: Installation,
  { version, sha256, size, unpackedSize }: Release,
  files: FileClient,
): Promise<void> {
  const { signal } = files.options;
  const { bavail, bsize } = statfsSync(installation.root);
  const [needed, free] = [size + unpackedSize + spareBytes, bavail * bsize];
  if (free < needed) {
    const message = `${version} needs ${formatBytes(needed)} in ${installation.root}, which has ${formatBytes(free)} free`;
    throw new RunFailure("agent_disk", message);
  }

  await installation.addVersion(version, async (draft) => {
    const archive = join(draft, "archive");
    await pipeline(verified(files.fetch(sha256), sha256), createWriteStream(archive));
    const flags = ["--extract", "--gzip", "--no-same-owner", "--same-permissions"];
    await runTool("tar", [...flags, "--file", archive, "--directory", draft], { signal });
    const printed = await runTool(join(draft, "muster/bin/muster"), ["--version"], { signal, timeoutMs: 60_000 }).catch(
      (error: unknown) => {
        signal.throwIfAborted();
        throw refused(
          `${version} does not start on this machine: ${complaintsIn(messageOf(error).replaceAll(`${draft}/`, ""))}`,
        );
      },
    );
    if (printed.trim() !== version) throw refused(`the archive of ${version} holds another version`);
  });
}
