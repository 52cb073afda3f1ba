import { Button, Switch } from "@mantine/core";
import type { OutputSizeJson } from "@muster/protocol";
import { plainText } from "@muster/text";
import { Download } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useRpc } from "../api/queries.ts";
import { useRefresh } from "../api/streams.ts";
import { Empty, Problem } from "../components/states.tsx";
import { counted } from "../components/text.tsx";
import { hrefOf, useTypedParam } from "../components/url-state.ts";
import { useVirtualRows, windowAround } from "../components/virtual-rows.ts";
import { OutputSearch } from "./output-search.tsx";

interface Props {
  readonly jobId: string;
  readonly member: string;
  readonly stream: "stdout" | "stderr";
  readonly size: OutputSizeJson;
  readonly isOver: boolean;
}

/** As in job.css. */
const linePx = 20;

/** One stream of one run. Only the lines around those on screen are fetched, however many there are. */
export function OutputViewer({ jobId, member, stream, size, isOver }: Props) {
  const source = { jobId, member, stderr: stream === "stderr" };
  const { ref, element, rows, first, offsetPx, heightPx, scrollToRow } = useVirtualRows(size.lines, linePx);
  const page = useRpc(
    "ReadOutput",
    { ...source, ...windowAround(first, 100) },
    { keepsLast: true, enabled: size.lines > 0 },
  );
  const search = useTypedParam("find");
  const [found, setFound] = useState<number>();
  const [follows, setFollows] = useState(!isOver);
  const lastTop = useRef(0);

  const refresh = useRefresh(100, "ReadOutput");
  useEffect(() => void (size.bytes > 0 && refresh()), [size.bytes, refresh]);
  useEffect(() => void (follows && element?.scrollTo({ top: heightPx })), [follows, element, heightPx]);
  function show(line: number | undefined): void {
    setFound(line);
    if (line === undefined) return;
    setFollows(false);
    scrollToRow(line);
  }
  function onScroll(): void {
    // Growth only ever moves it down, so a move up is the reader's.
    const top = element?.scrollTop ?? 0;
    if (top < lastTop.current) setFollows(false);
    lastTop.current = top;
  }

  if (size.lines === 0) return <Empty title={isOver ? "The run wrote nothing here" : "Nothing has been written yet"} />;
  return (
    <>
      <div className="toolbar output-tools">
        <OutputSearch source={source} text={search} isOver={isOver} onShow={show} />
        <span className="grow dimmed">{counted(size.lines, "line")}</span>
        {!isOver && <Switch label="Follow" checked={follows} onChange={({ target }) => setFollows(target.checked)} />}
        <Button
          component="a"
          href={hrefOf("/v1/output", { job: jobId, member, stream })}
          download
          size="xs"
          variant="default"
          leftSection={<Download size={14} />}
        >
          Download
        </Button>
      </div>
      <Problem error={page.error} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section ref={ref} className="output" aria-label="Lines of output" tabIndex={0} onScroll={onScroll}>
        <div style={{ height: heightPx }}>
          <div style={{ top: offsetPx, "--digits": String(size.lines).length } as object}>
            {rows.map((row) => (
              <div key={row} data-line={row + 1} aria-current={row === found || undefined}>
                {marked(page.data?.lines[row - (page.data.request.skip ?? 0)] ?? "", search.settled)}
              </div>
            ))}
          </div>
        </div>
      </section>
    </>
  );
}

/** A line as plain text, with what is searched for marked. */
function marked(raw: string, text: string): ReactNode {
  // A carriage return would make two lines of one.
  const line = plainText(raw).replaceAll("\n", " ");
  if (text === "") return line;
  const pieces = line.split(new RegExp(`(${text.replace(/[^\w\s]/g, "\\$&")})`, "i"));
  // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one line have no other identity
  return pieces.map((piece, i) => (i % 2 === 1 ? <mark key={i}>{piece}</mark> : piece));
}
