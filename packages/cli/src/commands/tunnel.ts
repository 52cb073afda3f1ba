import { formatBytes } from "@muster/base";
import type { TunnelFilter, TunnelInfo } from "@muster/client";
import { formatDuration } from "@muster/protocol";
import { type Command, InvalidArgumentError, Option } from "commander";
import { print, printed, printJson, printTable, timeText, warn } from "../display/terminal.ts";
import { asInteger, asMs, examples, withMesh } from "../options.ts";
import { play } from "../tunnels/play.ts";

interface PlayFlags {
  readonly speed: number;
  readonly maxPause: number;
  readonly cast?: boolean;
}

const idHelp = "the tunnel's id, or its first few digits";

export function addTunnelCommands(program: Command): void {
  const tunnel = program
    .command("tunnel")
    .description("list and close tunnels, and replay shells")
    .addHelpText("after", examples("muster tunnel list"));

  tunnel
    .command("list")
    .description("list the open tunnels, newest first: your own, or all for an administrator with no scope")
    .option("--recorded", "list the shells that have a recording instead, open or closed")
    .option("--member <id>", "only those to this member")
    .option("--limit <n>", "how many to list", asInteger(1), 50)
    .option("--page <token>", "go on where an earlier listing stopped")
    .option("--json", "print one line of JSON for each tunnel")
    .addHelpText("after", examples("muster tunnel list", "muster tunnel list --recorded --member db-1"))
    .action(({ json, ...filter }: TunnelFilter & { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const { tunnels, next } = await mesh.tunnels.list(filter);
        if (json) tunnels.forEach(printJson);
        else if (tunnels.length > 0)
          printTable(["ID", "OPENED", "BY", "MEMBER", "STATE", "FOR", "IN", "OUT", "TO"], tunnels.map(rowOf));
        else
          warn(
            filter.recorded
              ? "there is no recording that you may read"
              : "no tunnel is open; to list past shells, add --recorded",
          );
        if (next) warn(`for older tunnels, add --page ${next}`);
      }),
    );

  tunnel
    .command("close")
    .description("close a tunnel, and stop all of its processes")
    .argument("<id>", idHelp)
    .option("--json", "print the tunnel as one line of JSON")
    .addHelpText("after", examples("muster tunnel close 7c1f"))
    .action((id: string, { json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const closed = await mesh.tunnels.close(id);
        if (json) printJson(closed);
        else
          print(
            `${closed.ended?.reason === "closed" ? "closed" : "already ended:"} ${closed.id}, of the ${closed.who} to ${closed.member}`,
          );
      }),
    );

  tunnel
    .command("play")
    .description("replay a shell's output")
    .argument("<id>", idHelp)
    .option("--speed <factor>", "play it this many times as fast", asSpeed, 1)
    .addOption(new Option("--max-pause <duration>", "shorten every pause to this").argParser(asMs).default(2000, "2s"))
    .option("--cast", "print the recording as an asciicast v2 file")
    .addHelpText("after", examples("muster tunnel play 7c1f --speed 4", "muster tunnel play 7c1f --cast > shell.cast"))
    .action((id: string, { speed, maxPause, cast }: PlayFlags, command: Command) =>
      withMesh(command, async ({ tunnels }) => {
        const { id: wholeId, state, recording } = await tunnels.get(id);
        if (cast) {
          for await (const text of tunnels.recording(wholeId)) {
            process.stdout.write(text);
            await printed();
          }
        } else {
          await play(tunnels.recording(wholeId), { speed, maxPauseMs: maxPause });
        }
        if (recording === "incomplete") warn("some of the shell's output could not be recorded");
        if (state !== "closed") warn("the shell is still open, and its last few seconds are not stored yet");
      }),
    );
}

function asSpeed(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("It must be a number above 0.");
}

function rowOf(tunnel: TunnelInfo): string[] {
  const { id, openedAt, who, member, user, state, ended, durationMs, bytesIn, bytesOut, destination } = tunnel;
  const what = [tunnel.function.replace("tunnel.", ""), destination, user && `(as ${user})`].filter(Boolean).join(" ");
  const sizes = [bytesIn, bytesOut].map(formatBytes);
  return [
    id,
    timeText(openedAt),
    who.replace(/^\w+ /, ""),
    member,
    ended?.reason ?? state,
    formatDuration(durationMs),
    ...sizes,
    what,
  ];
}
