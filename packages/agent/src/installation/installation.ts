// An agent that can upgrade itself lies in a folder like this:
//
//   format               the version of this layout
//   versions/VERSION/    a release, unpacked
//   current              a link to the version that runs
//   launcher             starts that version, or tries the next. It is packages/release/shell/launcher
//   data, agent.env      the agent's folder and its settings, or links to them
//   status.json          whether the agent is connected, for the installer
//   agent.log, loop.pid, start.lock   without systemd: the agent's log, and the launcher's pid and locks
//
// An upgrade makes the link `next`. The launcher renames that to `trial`, and the new agent renames that to `current`.
// upgrade/upgrade-record.ts has the other files of an upgrade.
import { existsSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { syncFolder, unlessMissing } from "@muster/base";
import { checkFormat, readTextFile } from "@muster/protocol";
import { runTool } from "./run-tool.ts";

export const installationFormat = 1;

type Link = "current" | "next" | "trial";

export class Installation {
  readonly root: string;

  constructor(root: string) {
    this.root = root;
    if (existsSync(this.path("format")))
      checkFormat(root, readTextFile(this.path("format")).trim(), installationFormat);
  }

  path(...names: string[]): string {
    return join(this.root, ...names);
  }

  versionAt(link: Link): string | undefined {
    try {
      return basename(readlinkSync(this.path(link)));
    } catch (error) {
      return unlessMissing(error);
    }
  }

  /** After any crash the link is the old one or the new one. */
  link(link: Link, version: string): void {
    const draft = this.path(`.${link}`);
    rmSync(draft, { force: true });
    symlinkSync(join("versions", version), draft);
    renameSync(draft, this.path(link));
    syncFolder(this.root);
  }

  /** Makes the version that is on trial the current one. Throws if the launcher has ended the trial. */
  commit(): void {
    renameSync(this.path("trial"), this.path("current"));
    syncFolder(this.root);
  }

  /**
   * `fill` is given an empty folder, and makes the release in it as `muster`. The version gets its name only once all of
   * it is on the disk.
   */
  async addVersion(version: string, fill: (draft: string) => Promise<unknown>): Promise<void> {
    const [draft, place] = [this.path("versions/.draft"), this.path("versions", version)];
    rmSync(draft, { recursive: true, force: true });
    try {
      mkdirSync(draft, { mode: 0o700 });
      await fill(draft);
      await runTool("sync", ["--file-system", draft]);
      rmSync(place, { recursive: true, force: true });
      renameSync(join(draft, "muster"), place);
      syncFolder(this.path("versions"));
    } finally {
      rmSync(draft, { recursive: true, force: true });
    }
  }

  removeVersionsBut(kept: string): void {
    for (const name of readdirSync(this.path("versions")).filter((name) => name !== kept))
      rmSync(this.path("versions", name), { recursive: true, force: true });
  }
}
