import { Button, NativeSelect } from "@mantine/core";
import { readAsciicast } from "@muster/tunnel";
import { Pause, Play, RotateCcw, SkipForward } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Panel } from "../components/page.tsx";
import { Caution, Problem, sentenceOf } from "../components/states.tsx";
import { openScreen } from "./open-screen.ts";
import { recordingText } from "./recording-text.ts";
import { ReplayClock } from "./replay-clock.ts";

const maxPauseMs = 2000;
const speeds = [0.5, 1, 2, 4, 8, 16].map((speed) => ({ value: String(speed), label: `${speed}×` }));

type Stage = "playing" | "paused" | "skipping" | "ended";

/** Plays a recording as it arrives. Nothing is kept but the screen, so going back means starting again. */
export function ReplayPanel({ tunnelId, isOpen }: { tunnelId: string; isOpen: boolean }) {
  // Each playing has a clock of its own.
  const [clock, setClock] = useState(() => new ReplayClock());
  const [stage, setStage] = useState<Stage>("playing");
  const [speed, setSpeed] = useState(1);
  const [marker, setMarker] = useState<{ at: string; text: string }>();
  const [error, setError] = useState<unknown>();
  const parent = useRef<HTMLDivElement>(null);

  useEffect(() => {
    clock.setSpeed({ playing: speed, paused: 0, skipping: Infinity, ended: 0 }[stage]);
  }, [clock, stage, speed]);

  useEffect(() => {
    const removed = new AbortController();
    const { signal } = removed;
    async function play(element: HTMLElement): Promise<void> {
      const screen = await openScreen(element, "The recorded terminal", signal);
      for await (const event of readAsciicast(recordingText(tunnelId, signal), maxPauseMs)) {
        await clock.wait(event.delayMs, signal);
        if ("output" in event) await screen.write(event.output);
        else if ("size" in event) await screen.resize(event.size);
        else setMarker({ at: timeText(clock.positionMs), text: event.marker });
      }
      await screen.flush();
    }
    void play(parent.current as HTMLElement)
      .catch((failure: unknown) => signal.aborted || setError(failure))
      .then(() => signal.aborted || setStage("ended"));
    return () => removed.abort();
  }, [tunnelId, clock]);

  function restart(): void {
    setClock(new ReplayClock());
    setStage("playing");
    setMarker(undefined);
    setError(undefined);
  }

  const isMoving = stage === "playing" || stage === "skipping";
  const quiet = { size: "xs", variant: "default" };
  return (
    <Panel
      flush
      title="Recording"
      actions={
        <>
          <Button
            size="xs"
            miw={84}
            leftSection={isMoving ? <Pause size={14} /> : <Play size={14} />}
            onClick={() => (stage === "ended" ? restart() : setStage(isMoving ? "paused" : "playing"))}
          >
            {isMoving ? "Pause" : "Play"}
          </Button>
          <NativeSelect
            size="xs"
            aria-label="Speed"
            data={speeds}
            value={String(speed)}
            onChange={({ target }) => setSpeed(Number(target.value))}
          />
          <Button {...quiet} leftSection={<RotateCcw size={14} />} onClick={restart}>
            Restart
          </Button>
          <Button
            {...quiet}
            leftSection={<SkipForward size={14} />}
            disabled={stage === "ended"}
            onClick={() => setStage("skipping")}
          >
            Skip to the end
          </Button>
        </>
      }
    >
      <div className="screen replay">
        <div ref={parent} />
      </div>
      {(error !== undefined || marker !== undefined) && (
        <div className="panel-body">
          <Problem error={error} />
          {marker !== undefined && (
            <Caution>
              There was a gap at {marker.at}. {sentenceOf(marker.text)}.
            </Caution>
          )}
        </div>
      )}
      <div className="screen-foot">
        <span>
          <Position clock={clock} /> <span role="status">{error ? "Stopped" : wordsOf(stage, isOpen)}</span>
        </span>
        <span>Pauses of over {maxPauseMs / 1000} s are shortened.</span>
      </div>
    </Panel>
  );
}

function wordsOf(stage: Stage, isOpen: boolean): string {
  const ended = isOpen ? "The end so far. The shell is still open." : "The end";
  return { playing: "Playing", paused: "Paused", skipping: "Skipping to the end", ended }[stage];
}

function timeText(ms: number): string {
  return `${Math.floor(ms / 60_000)}:${String(Math.floor(ms / 1000) % 60).padStart(2, "0")}`;
}

/** A component of its own, so that its ticks draw nothing else again. */
function Position({ clock }: { clock: ReplayClock }) {
  const [text, setText] = useState(timeText(0));
  useEffect(() => {
    const timer = setInterval(() => setText(timeText(clock.positionMs)), 200);
    return () => clearInterval(timer);
  }, [clock]);
  return (
    <b role="timer" aria-label="Played so far">
      {text}
    </b>
  );
}
