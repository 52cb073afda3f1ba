import { formatBytes } from "@muster/base";
import { showStatus } from "./terminal.ts";

const width = 24;
const redrawMs = 100;

let drawnAt = Number.NEGATIVE_INFINITY;

/** Returns what to call as a transfer goes on. */
export function showProgressBar(verb: string): (doneBytes: number, totalBytes: number) => void {
  return (done, total) => {
    if (performance.now() - drawnAt < redrawMs) return;
    drawnAt = performance.now();
    const filled = Math.round(width * Math.min(1, done / (total || 1)));
    showStatus(`${verb} [${"#".repeat(filled).padEnd(width, "-")}] ${formatBytes(done)} of ${formatBytes(total)}`);
  };
}

/** While a bar is moving, nothing else is drawn on the terminal's last line. */
export function isBarMoving(): boolean {
  return performance.now() - drawnAt < 5 * redrawMs;
}
