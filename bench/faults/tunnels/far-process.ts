import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Flow, SeededData } from "./data.ts";
import type { PlannedTunnel } from "./plan.ts";

/** What the far end of a tunnel noted, with no help from the mesh. */
export interface FarEnd {
  readonly starts: number;
  readonly input: Buffer;
  readonly sawEndOfInput: boolean;
  /** As the agent told it to a process. */
  readonly tunnelId?: string | undefined;
}

/** Longer than a run waits for a tunnel to end, and yet no process stays for ever. */
const lingerSeconds = 600;

/** The commands that tunnels run, which keep their notes in a folder. */
export class FarProcesses {
  /** Every one of their processes has it. */
  readonly env: { readonly TUNNEL_NOTES: string };

  constructor(dir: string, data: SeededData) {
    this.env = { TUNNEL_NOTES: dir };
    mkdirSync(dir);
    for (const [name, pool] of Object.entries(data.pools)) writeFileSync(join(dir, name), pool);
  }

  /** On a terminal, the caller must wait for output before it sends input: only then is the terminal raw. */
  commandOf({ number, kind, input, stdout, stderr, exitCode, isStubborn, stop }: PlannedTunnel): string[] {
    const write = ({ pool, offset, bytes, pieceBytes, pauseMs }: Flow): string =>
      `write ${pool} ${offset} ${offset + bytes} ${pieceBytes} ${pauseMs / 1000}`;
    const lines = [
      `cd "$TUNNEL_NOTES"; notes=${number}.$MUSTER_MEMBER_ID`,
      'echo "$MUSTER_TUNNEL_ID" >> "$notes.starts"',
      isStubborn && "trap '' HUP TERM",
      kind === "terminal" && "stty raw -echo -iexten",
      "write() {",
      "  at=$2",
      "  while [ $at -lt $3 ]; do",
      "    count=$(($3 - at < $4 ? $3 - at : $4))",
      "    dd if=$1 bs=64K iflag=skip_bytes,count_bytes skip=$at count=$count status=none",
      "    at=$((at + count)); sleep $5",
      "  done",
      "}",
      `${write(stdout)} &`,
      `${write(stderr)} >&2 &`,
      `head -c ${input.stallAtBytes} >> "$notes.input"; sleep ${input.stallMs / 1000}`,
      kind === "terminal"
        ? `head -c ${input.bytes - input.stallAtBytes} >> "$notes.input"`
        : 'cat >> "$notes.input" && : > "$notes.eof"',
      "wait",
      stop && `sleep ${lingerSeconds}`,
      `exit ${exitCode}`,
    ];
    return ["sh", "-c", lines.filter(Boolean).join("\n")];
  }

  notesOf({ number }: PlannedTunnel, member: string): FarEnd {
    const pathOf = (note: string): string => join(this.env.TUNNEL_NOTES, `${number}.${member}.${note}`);
    const read = (note: string): Buffer => (existsSync(pathOf(note)) ? readFileSync(pathOf(note)) : Buffer.alloc(0));
    const ids = read("starts").toString().split("\n").slice(0, -1);
    return { starts: ids.length, tunnelId: ids[0], input: read("input"), sawEndOfInput: existsSync(pathOf("eof")) };
  }

  /** The pids of those that still run. */
  running(): number[] {
    const marker = `TUNNEL_NOTES=${this.env.TUNNEL_NOTES}`;
    const isMarked = (pid: number): boolean => {
      try {
        return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(marker);
      } catch {
        return false;
      }
    };
    return readdirSync("/proc")
      .map(Number)
      .filter((pid) => pid > 1 && isMarked(pid));
  }
}
