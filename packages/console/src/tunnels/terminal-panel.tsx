import { Anchor, Button, Kbd, Loader, TextInput } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { CircleDot, SquareTerminal } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { Panel } from "../components/page.tsx";
import { Caution, Problem, sentenceOf } from "../components/states.tsx";
import { Status } from "../components/status.tsx";
import { runShell, type ShellState } from "./shell-session.ts";
import { EndStatus, isOrdinaryEnd } from "./tunnel-text.tsx";

/** One press of the button. */
interface Attempt {
  readonly user: string;
  readonly closed: AbortController;
}

/** A shell on the member. Only its button opens one, so no link can. A shell outlives the member's listing. */
export function TerminalPanel({ member, isListed }: { member: string; isListed: boolean }) {
  const [user, setUser] = useState("");
  const [attempt, setAttempt] = useState<Attempt>();
  const [state, setState] = useState<ShellState>();
  const parent = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const isLive = state !== undefined && state.stage !== "ended" && state.stage !== "refused";

  useEffect(() => {
    if (!attempt || !parent.current) return;
    const removed = new AbortController();
    const onState = (next: ShellState): void => void (removed.signal.aborted || setState(next));
    const onLeave = (): void => button.current?.focus();
    const signals = { closed: attempt.closed.signal, removed: removed.signal };
    void runShell(parent.current, { member, user: attempt.user, onState, onLeave, ...signals }).then(onState);
    return () => {
      attempt.closed.abort();
      removed.abort();
    };
  }, [member, attempt]);
  // Otherwise the shell would wait to be resumed.
  useWindowEvent("pagehide", () => attempt?.closed.abort());
  // Ctrl+W deletes a word in a shell, and no page can keep it from closing the tab.
  useWindowEvent("beforeunload", (event) => isLive && event.preventDefault());

  function openOrClose(): void {
    attempt?.closed.abort();
    if (isLive) return;
    setState({ stage: "opening" });
    setAttempt({ user: user.trim(), closed: new AbortController() });
  }

  if (!isListed && !state) return null;
  return (
    <Panel
      flush
      className="terminal-panel"
      title={
        <>
          Terminal <span role="status">{state && <ShellStatus state={state} />}</span>
        </>
      }
      actions={
        <form
          className="terminal-form"
          onSubmit={(event) => {
            event.preventDefault();
            openOrClose();
          }}
        >
          <TextInput
            size="xs"
            aria-label="User"
            placeholder="User (optional)"
            autoComplete="off"
            autoCapitalize="off"
            spellCheck={false}
            disabled={isLive}
            value={user}
            onChange={({ target }) => setUser(target.value)}
          />
          <Button
            ref={button}
            type="submit"
            size="xs"
            variant="default"
            leftSection={!isLive && <SquareTerminal size={14} />}
          >
            {isLive ? "Close the shell" : "Open a shell"}
          </Button>
        </form>
      }
    >
      {state && (
        <>
          <Notice state={state} />
          <div className="screen live" hidden={state.stage === "refused"} data-stage={state.stage}>
            <div ref={parent} />
          </div>
          {state.stage !== "refused" && <Footer state={state} />}
        </>
      )}
    </Panel>
  );
}

function ShellStatus({ state }: { state: ShellState }) {
  if (state.stage === "refused") return null;
  if (state.stage === "ended") return <EndStatus end={state.end} />;
  if (state.stage === "open") return <Status status="running" label="open" />;
  return (
    <span className="status">
      <Loader size={12} /> {state.stage}
    </span>
  );
}

function Notice({ state }: { state: ShellState }) {
  if (state.stage === "refused") {
    return (
      <div className="panel-body">
        <Problem error={state.error} />
      </div>
    );
  }
  if (state.stage !== "ended" || isOrdinaryEnd(state.end)) return null;
  return (
    <div className="panel-body" role="alert">
      <Caution>The shell has ended. {sentenceOf(state.end.error)}.</Caution>
    </div>
  );
}

function Footer({ state }: { state: Exclude<ShellState, { stage: "refused" }> }) {
  const opened = state.stage === "opening" ? undefined : state.opened;
  return (
    <div className="screen-foot">
      <span>
        {opened?.recorded && (
          <>
            <CircleDot size={13} /> The output of this shell is recorded.{" "}
            {state.stage === "ended" && (
              <Anchor component={Link} href={`/tunnels/${opened.tunnelId}`} inherit underline="always">
                Replay it
              </Anchor>
            )}
          </>
        )}
      </span>
      {state.stage === "reconnecting" ? (
        <span>The link broke. The shell waits, and what you type is sent once the link is back.</span>
      ) : (
        state.stage !== "ended" && (
          <span>
            <Kbd size="xs">Shift</Kbd> + <Kbd size="xs">Esc</Kbd> leaves the terminal
          </span>
        )
      )}
    </div>
  );
}
