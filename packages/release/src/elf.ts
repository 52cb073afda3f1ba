import { closeSync, openSync, readSync } from "node:fs";
import type { Manifest } from "./manifest.ts";

/** What a program needs of a machine. */
export interface Needs {
  readonly arch: Manifest["arch"];
  readonly libraries: readonly string[];
  /** The newest version of glibc that it names. Undefined if it is linked to another C library. */
  readonly glibc: string | undefined;
}

// See elf(5).
const magicOf64BitLittleEndian = "\x7fELF\x02\x01";
const machines: Readonly<Record<number, Manifest["arch"]>> = { 62: "x64", 183: "arm64" };
const sectionHeaderBytes = 64;
const dynamicSection = 6;
const neededTag = 1;

/**
 * Reads a program's headers, since `ldd` would run the program's loader, which another architecture's lacks here.
 * Returns undefined unless it is a Linux program for an architecture that muster has.
 */
export function needsOf(path: string): Needs | undefined {
  const fd = openSync(path, "r");
  const read = (position: bigint, length: number | bigint): Buffer => {
    const bytes = Buffer.alloc(Number(length));
    readSync(fd, bytes, { position });
    return bytes;
  };
  try {
    const header = read(0n, 64);
    const arch = machines[header.readUInt16LE(18)];
    if (header.toString("latin1", 0, 6) !== magicOf64BitLittleEndian || arch === undefined) return undefined;
    const sections = inPieces(
      read(header.readBigUInt64LE(40), header.readUInt16LE(60) * sectionHeaderBytes),
      sectionHeaderBytes,
    );
    const contentOf = (section: Buffer | undefined): Buffer =>
      section ? read(section.readBigUInt64LE(24), section.readBigUInt64LE(32)) : Buffer.alloc(0);

    const dynamic = sections.find((section) => section.readUInt32LE(4) === dynamicSection);
    const strings = contentOf(dynamic && sections[dynamic.readUInt32LE(40)]).toString("latin1");
    const libraries = inPieces(contentOf(dynamic), 16)
      .filter((entry) => entry.readUInt32LE(0) === neededTag)
      .map((entry) => entry.readUInt32LE(8))
      .map((start) => strings.slice(start, strings.indexOf("\0", start)));
    const minors = [...strings.matchAll(/\0GLIBC_2\.(\d+)/g)].map(([, minor]) => Number(minor));
    return { arch, libraries, glibc: minors.length > 0 ? `2.${Math.max(...minors)}` : undefined };
  } finally {
    closeSync(fd);
  }
}

function inPieces(bytes: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.floor(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
}
