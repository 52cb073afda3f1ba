import { showStatus, supportsEscapes, warn } from "./terminal.ts";

const redrawMs = 100;
/** In a log, a line this often shows that the work goes on. */
const logEveryMs = 3000;

/**
 * Returns what to call as long work goes on. A terminal gets a live line. A pipe or a file gets a line as each step
 * begins, and then one now and then.
 */
export function stepReporter(): (step: string, detail: string) => void {
  const isLive = supportsEscapes(process.stderr);
  let last = { step: "", at: 0 };
  return (step, detail) => {
    if (step === last.step && performance.now() - last.at < (isLive ? redrawMs : logEveryMs)) return;
    last = { step, at: performance.now() };
    (isLive ? showStatus : warn)(`${step} ${detail}`);
  };
}
