import { type TunnelEnd, type TunnelOpened, tunnelEnd, tunnelWindows } from "@muster/protocol";
import { payloadOf, TunnelCaller } from "@muster/tunnel";
import { asBuffer } from "../api/tunnel-json.ts";
import { dialTunnel } from "../api/tunnel-socket.ts";
import { openScreen } from "./open-screen.ts";

export type ShellState =
  | { readonly stage: "opening" }
  | { readonly stage: "open" | "reconnecting"; readonly opened: TunnelOpened }
  | { readonly stage: "ended"; readonly opened?: TunnelOpened; readonly end: TunnelEnd }
  | { readonly stage: "refused"; readonly error: unknown };

export interface ShellOptions {
  readonly member: string;
  readonly user: string;
  readonly onState: (state: ShellState) => void;
  /** The keyboard asks to leave the terminal. */
  readonly onLeave: () => void;
  /** Closes the tunnel. What the screen shows stays. */
  readonly closed: AbortSignal;
  /** Takes the screen off the page. */
  readonly removed: AbortSignal;
}

/** Joins a screen in `parent` to a login shell on the member, and returns how that ended. */
export async function runShell(parent: HTMLElement, options: ShellOptions): Promise<ShellState> {
  try {
    return await joinShell(parent, options);
  } catch (error) {
    return options.closed.aborted ? { stage: "ended", end: tunnelEnd("caller_left") } : { stage: "refused", error };
  }
}

async function joinShell(parent: HTMLElement, options: ShellOptions): Promise<ShellState> {
  const { member, user, onState, onLeave, closed, removed } = options;
  const screen = await openScreen(parent, `Terminal on ${member}`, removed);
  closed.throwIfAborted();
  screen.fill((size) => caller.resize(size));
  const process = { terminal: { size: screen.size } };
  const caller = new TunnelCaller(
    dialTunnel,
    { member, user, process, windowBytes: tunnelWindows.terminalBytes, resumable: true },
    (cause) => void caller.opened.then((opened) => onState({ stage: cause ? "reconnecting" : "open", opened })),
  );
  closed.addEventListener("abort", () => caller.close());

  // A long paste waits for the member, and what is typed meanwhile must not overtake it.
  let written = Promise.resolve();
  screen.takeInput((bytes) => {
    written = written.then(() => caller.write(asBuffer(bytes)));
  }, onLeave);
  try {
    const opened = await caller.opened;
    onState({ stage: "open", opened });
    for await (const frame of caller.output()) await screen.write(payloadOf(frame) ?? "");
    await screen.write(hideCursor);
    await screen.flush();
    return { stage: "ended", opened, end: await caller.ended };
  } finally {
    screen.refuseInput();
  }
}

const hideCursor = "\x1b[?25l";
