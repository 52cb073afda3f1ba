import type { Folding } from "../characters.ts";
import { regexError } from "./cursor.ts";

/** The letters of the flags in force, as in `(?im)`. */
export type Flags = string;

export function foldingOf(flags: Flags): Folding {
  if (!flags.includes("i")) return "none";
  return flags.includes("a") ? "ascii" : "unicode";
}

/** Applies the letters of `(?on-off:...)`, which starts at `index`. */
export function changeFlags(flags: Flags, on: string, off: string, index: number): Flags {
  if (/[^aimsux]/.test(on) || /[^imsx]/.test(off)) {
    throw regexError("an unknown flag", index, "a, i, m, s, u and x can be set, and i, m, s and x cleared");
  }
  if ((on.includes("a") && on.includes("u")) || [...new Set(on)].some((flag) => off.includes(flag))) {
    throw regexError("flags that contradict each other", index);
  }
  const cleared = on.includes("u") ? `${off}a` : off;
  return [..."aimsx"].filter((flag) => (flags + on).includes(flag) && !cleared.includes(flag)).join("");
}
