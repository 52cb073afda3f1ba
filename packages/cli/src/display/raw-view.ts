import type { JobEvent, Result } from "@muster/client";
import { plainJson, plainLine } from "@muster/text";
import { exitCodes } from "../exit-codes.ts";
import { warn } from "./terminal.ts";
import type { View } from "./views.ts";

/** One member's exact bytes, as if its command ran here. Only muster's own trouble adds anything, on stderr. */
export const rawView: View = {
  show(event: JobEvent): void {
    if (event.type === "output") process[event.stream].write(event.data);
    if (event.type !== "result") return;
    const { agent, status, error, exitCode, value, truncated } = event.result;
    if (value !== undefined) process.stdout.write(typeof value === "string" ? value : `${plainJson(value)}\n`);
    if (error || (exitCode === undefined && status !== "succeeded"))
      warn(`${agent}: ${status}${error ? `: ${plainLine(error)}` : ""}`);
    if (truncated) warn(`${agent}: some of the output is missing; for more than 16 MiB, write a file and pull it`);
  },
};

/** The run's own exit code, unless that would pass off a part of the output, or a run that failed, as a success. */
export function rawExitCodeOf({ status, reason, exitCode, truncated }: Result): number {
  if (truncated) return exitCodes.rawFailed;
  if (status === "succeeded" || reason === "exit_code") return exitCode ?? exitCodes.success;
  return exitCode || exitCodes.rawFailed;
}
