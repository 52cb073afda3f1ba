import type { LiveEvent, LiveResult, RunOptions } from "@muster/client";
import { invalid, resultStatuses } from "@muster/protocol";
import { plainJson } from "@muster/text";
import type { Command } from "commander";
import { LineBuffer } from "../display/line-buffer.ts";
import { warnOfUnknownIds } from "../display/show-job.ts";
import { paint, print, printed, printJson } from "../display/terminal.ts";
import { FollowView } from "../display/views.ts";
import { exitCodes } from "../exit-codes.ts";
import { withMesh } from "../options.ts";
import { stopSignal } from "../signals.ts";
import { confirmKeysIn, warnOfUnknownKeys } from "../target-keys.ts";

interface Flags extends Pick<RunOptions, "user" | "cwd" | "env" | "strict"> {
  readonly timeout?: number;
  readonly json?: boolean;
}

/** The other options of `sh` and `exec` are about a job, and there is none. */
const liveOptions = ["live", "user", "cwd", "env", "timeout", "strict", "json", "follow"];

export const liveHelp =
  "stream the output, with no job: nothing is stored or capped, and the commands end with this one";

function checkLiveOptions(command: Command): void {
  const other = command.options.find(
    (option) =>
      command.getOptionValueSource(option.attributeName()) === "cli" && !liveOptions.includes(option.attributeName()),
  );
  if (other) throw invalid(`--live makes no job, so it cannot be used with ${other.long}`);
}

/** `sh --live` and `exec --live`. */
export function runLive(command: Command, target: string, argv: readonly string[]): Promise<void> {
  checkLiveOptions(command);
  const { user, cwd, env, strict, timeout: timeoutMs, json } = command.opts<Flags>();
  return withMesh(command, async (mesh) => {
    await confirmKeysIn(mesh, target, { strict });
    // The commands end with this process, however that ends.
    stopSignal().addEventListener("abort", () => process.exit(exitCodes.interrupted));
    const show = json ? jsonLines() : prefixedLines();
    const results: LiveResult[] = [];
    for await (const event of mesh.tunnels.live(target, argv, { user, cwd, env, strict, timeoutMs })) {
      if (event.type === "members") {
        warnOfUnknownIds(event.unknownIds);
        warnOfUnknownKeys(event.unknownKeys);
        continue;
      }
      if (event.type === "result") results.push(event.result);
      show(event);
      await printed();
    }
    const counts = resultStatuses.map((status) => [
      results.filter((result) => result.status === status).length,
      status,
    ]);
    if (!json)
      print(paint("bold", counts.flatMap(([count, status]) => (count ? `${count} ${status}` : [])).join(", ")));
    if (results.some(({ status }) => status !== "succeeded")) process.exitCode = exitCodes.runsFailed;
  });
}

function prefixedLines(): (event: LiveEvent) => void {
  const view = new FollowView(() => undefined);
  return (event) => view.show(event.type === "result" ? { ...event, result: { ...event.result, job: "" } } : event);
}

function jsonLines(): (event: LiveEvent) => void {
  const buffer = new LineBuffer();
  function printLines(agent: string, stream: string, text: string): void {
    const lines = text === "" ? [] : text.replace(/\n$/, "").split("\n");
    if (lines.length > 0) print(lines.map((line) => plainJson({ agent, stream, line })).join("\n"));
  }
  return (event) => {
    if (event.type === "output")
      return printLines(event.agent, event.stream, buffer.add(`${event.agent} ${event.stream}`, event.data));
    const { agent } = event.result;
    for (const stream of ["stdout", "stderr"]) printLines(agent, stream, buffer.finish(`${agent} ${stream}`));
    printJson(event.result);
  };
}
