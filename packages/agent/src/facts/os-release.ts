import type { JsonObject } from "@muster/base";

/** Salt's name for a distribution, where it is not the first word of NAME. */
const names = new Map([
  ["rhel", "RedHat"],
  ["ol", "OEL"],
  ["sles", "SUSE"],
  ["opensuse-leap", "SUSE"],
  ["opensuse-tumbleweed", "SUSE"],
  ["linuxmint", "Mint"],
]);

/** Families, by a distribution's ID or one of its ID_LIKE. */
const families = new Map([
  ["debian", "Debian"],
  ["ubuntu", "Debian"],
  ["rhel", "RedHat"],
  ["fedora", "RedHat"],
  ["centos", "RedHat"],
  ["suse", "Suse"],
  ["sles", "Suse"],
  ["arch", "Arch"],
]);

/** The facts about the distribution, from the text of os-release(5). */
export function describeOs(osRelease: string): JsonObject {
  const fields = new Map(
    [...osRelease.matchAll(/^(\w+)=(["']?)(.*?)\2\s*$/gm)].map(([, key, , value]) => [key, value]),
  );
  const field = (key: string): string => fields.get(key) ?? "";
  const os = names.get(field("ID")) ?? (field("NAME").split(" ")[0] || "Linux");
  const family = [field("ID"), ...field("ID_LIKE").split(" ")].map((id) => families.get(id)).find(Boolean);
  const major = Number.parseInt(field("VERSION_ID"), 10);
  return {
    os,
    os_family: family ?? os,
    osfullname: field("NAME"),
    osrelease: field("VERSION_ID"),
    oscodename: field("VERSION_CODENAME"),
    ...(Number.isNaN(major) ? {} : { osmajorrelease: major }),
  };
}
