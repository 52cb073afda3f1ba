import type { JsonObject } from "@muster/base";
import type { SystemFiles } from "./machine.ts";

const paths = {
  vendor: "/sys/class/dmi/id/sys_vendor",
  product: "/sys/class/dmi/id/product_name",
  hypervisor: "/sys/hypervisor/type",
  deviceTree: "/proc/device-tree/compatible",
  cpu: "/proc/cpuinfo",
  kernel: "/proc/sys/kernel/osrelease",
  cgroup: "/proc/1/cgroup",
  systemd: "/run/systemd/container",
  docker: "/.dockerenv",
  podman: "/run/.containerenv",
  kubernetes: "/run/secrets/kubernetes.io",
};

export const virtualFiles = Object.values(paths);

/** By what the firmware calls the machine. The first that matches wins. */
const hypervisors: readonly (readonly [RegExp, string])[] = [
  [/Amazon EC2.*\.metal/, "physical"],
  [/Amazon EC2/, "amazon"],
  [/Google Compute Engine/, "gce"],
  [/VMware/, "VMware"],
  [/VirtualBox|innotek/, "VirtualBox"],
  [/Microsoft.*Virtual Machine/, "HyperV"],
  [/Parallels/, "Parallels"],
  [/BHYVE/, "bhyve"],
  [/\bxen\b/i, "xen"],
  [/KVM|QEMU|Bochs|OpenStack|oVirt|Nutanix|DigitalOcean|Hetzner vServer|linux,dummy-virt/, "kvm"],
];

/** The facts `virtual` and, in a container, `virtual_subtype`. */
export function describeVirtual(files: SystemFiles): JsonObject {
  const text = (name: keyof typeof paths): string => files.get(paths[name])?.trim() ?? "";
  const container = containerOf(files, text("systemd"), text("cgroup"));
  if (container) return { virtual: "container", virtual_subtype: container };
  if (/microsoft/i.test(text("kernel"))) return { virtual: "WSL" };
  const firmware = [text("vendor"), text("product"), text("hypervisor"), text("deviceTree")].join(" ");
  const named = hypervisors.find(([pattern]) => pattern.test(firmware))?.[1];
  return { virtual: named ?? (/^flags\b.* hypervisor\b/m.test(text("cpu")) ? "virtual" : "physical") };
}

function containerOf(files: SystemFiles, bySystemd: string, cgroup: string): string | undefined {
  if (files.has(paths.kubernetes) || cgroup.includes("/kubepods")) return "kubernetes";
  if (files.has(paths.podman)) return "podman";
  if (files.has(paths.docker) || cgroup.includes("/docker/")) return "docker";
  if (/^[\w-]{1,40}$/.test(bySystemd) && bySystemd !== "wsl") return bySystemd;
  return cgroup.includes("/lxc/") ? "lxc" : undefined;
}
