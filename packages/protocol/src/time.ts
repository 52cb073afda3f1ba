import { quote } from "@muster/base";
import { invalid } from "./error.ts";
import type { Duration, Timestamp } from "./generated/index.ts";

/** Milliseconds as a Duration, or Unix milliseconds as a Timestamp: the two have one shape. */
export function fromMs(ms: number | undefined): Duration | null {
  if (ms === undefined) return null;
  const seconds = Math.trunc(ms / 1000);
  return { seconds, nanos: Math.trunc((ms - seconds * 1000) * 1e6) };
}

export function toMs(time: Duration | Timestamp): number;
export function toMs(time: Duration | Timestamp | null): number | undefined;
export function toMs(time: Duration | Timestamp | null): number | undefined {
  return time === null ? undefined : time.seconds * 1000 + time.nanos / 1e6;
}

const unitMs = new Map([
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
  ["s", 1000],
  ["ms", 1],
]);

/** Reads `500ms`, `1.5s`, `1h30m` or `7d` as milliseconds. A bare number is seconds. */
export function parseDuration(text: string): number {
  if (/^\d*\.?\d+$/.test(text)) return Number(text) * 1000;
  const parts = [...text.matchAll(/(\d*\.?\d+)(ms|[dhms])/gy)];
  if (text === "" || parts.map(([part]) => part).join("") !== text) {
    throw invalid(`${quote(text)} is not a duration: write it like 500ms, 30s, 5m, 1h30m or 7d`);
  }
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (unitMs.get(unit) ?? 0), 0);
}

/** A duration for people: `35ms`, `1.5s`, `2m5s`, `7d`. */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  let restMs = Math.round(ms / 1000) * 1000;
  const parts = [...unitMs].flatMap(([unit, sizeMs]) => {
    const amount = Math.floor(restMs / sizeMs);
    restMs -= amount * sizeMs;
    return amount > 0 ? [`${amount}${unit}`] : [];
  });
  return parts.slice(0, 2).join("");
}
