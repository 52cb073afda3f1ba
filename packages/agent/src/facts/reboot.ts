import type { Kernel, SystemFiles } from "./machine.ts";

/** Debian's and SUSE's packages make these, and a reboot clears them. */
const markers = ["/run/reboot-required", "/var/run/reboot-required", "/run/reboot-needed"];
const runningKernel = "/proc/sys/kernel/osrelease";

export const rebootFiles = [...markers, runningKernel];

/**
 * The fact `reboot_required`. Red Hat's packages make no marker, so a newer kernel counts too, but only if it came since
 * the boot: one that was there before has been passed over on purpose.
 */
export function isRebootRequired(files: SystemFiles, kernels: readonly Kernel[], uptimeSeconds: number): boolean {
  const running = `vmlinuz-${files.get(runningKernel)?.trim()}`;
  const isPending = ({ name, ageSeconds }: Kernel): boolean =>
    ageSeconds < uptimeSeconds && isNewer(numbersOf(name), numbersOf(running));
  return markers.some((path) => files.has(path)) || kernels.some(isPending);
}

/** 5, 14, 0, 427, 13, 1 for vmlinuz-5.14.0-427.13.1.el9_4.x86_64. */
function numbersOf(name: string): number[] {
  return /^vmlinuz-(\d+(?:[.-]\d+)*)/.exec(name)?.[1]?.split(/[.-]/).map(Number) ?? [];
}

function isNewer(installed: readonly number[], running: readonly number[]): boolean {
  const at = installed.findIndex((number, i) => number !== running[i]);
  return at >= 0 && running.length > 0 && (installed[at] ?? 0) > (running[at] ?? -1);
}
