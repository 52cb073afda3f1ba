import type { JsonObject } from "@muster/base";
import { within } from "../contexts/wire/waiting.ts";
import { describeDisks, disksAmong, isLocal, type Mount, parseMounts } from "./disks.ts";
import type { Kernel, Machine } from "./machine.ts";
import { isRebootRequired, rebootFiles } from "./reboot.ts";
import { describeVirtual, virtualFiles } from "./virtual.ts";

const uptimeFile = "/proc/uptime";
const filesToRead = [...new Set([uptimeFile, ...virtualFiles, ...rebootFiles])];

interface Storage {
  readonly disks: JsonObject;
  readonly kernels: readonly Kernel[];
}

/** The facts that are read again now and then, for an agent and for a context alike. */
export class Survey {
  /** Those that seldom change. A change is worth an entry in the log of changes. */
  steady: JsonObject = {};
  /** Those that change all the time. */
  drifting: JsonObject = {};
  readonly #machine: Machine;
  readonly #diskTimeoutMs: number;
  #reading: Promise<Storage> | undefined;
  #kernels: readonly Kernel[] = [];

  constructor(machine: Machine, diskTimeoutMs = 3000) {
    this.#machine = machine;
    this.#diskTimeoutMs = diskTimeoutMs;
  }

  /** If the disks do not answer in time, the fact `disks` is left out until they do. */
  async refresh(): Promise<void> {
    const { files, mounts } = await this.#machine.read(filesToRead);
    // A reading that hangs cannot be stopped, so no other is begun beside it.
    this.#reading ??= this.#readStorage(parseMounts(mounts)).finally(() => {
      this.#reading = undefined;
    });
    const storage = await within(this.#reading, this.#diskTimeoutMs, () => new Error("a disk hangs")).catch(() => {});
    this.#kernels = storage?.kernels ?? this.#kernels;

    const uptime = Number.parseInt(files.get(uptimeFile) ?? "", 10);
    const virtual = describeVirtual(files);
    // A container does not boot the kernels that are installed in it.
    const kernels = virtual.virtual === "container" ? [] : this.#kernels;
    this.steady = { ...virtual, reboot_required: isRebootRequired(files, kernels, uptime) };
    this.drifting = { ...(Number.isFinite(uptime) && { uptime }), ...(storage && { disks: storage.disks }) };
  }

  async #readStorage(mounts: ReadonlyMap<string, Mount>): Promise<Storage> {
    const disks = disksAmong(mounts);
    // The dot makes the call fail for a single file that is mounted, such as a container's /etc/hosts.
    const usages = await this.#machine.measure(disks.map(({ path }) => `${path}/.`));
    const kernels = isLocal("/boot", mounts) ? await this.#machine.kernels() : [];
    return { disks: describeDisks(disks, usages), kernels };
  }
}
