import { useElementSize } from "@mantine/hooks";
import { type KeyboardEvent, type MouseEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Link, useLocation } from "wouter";
import { labelOf, Mark } from "../components/status.tsx";
import { MapPainter } from "./map-painter.ts";
import type { Runs } from "./use-runs.ts";

interface Props {
  readonly runs: Runs;
  /** A status. The other runs are faded. */
  readonly only: string;
}

/** Up to this many, each cell has room for its member's id. */
const maxNamedCells = 60;

/** A cell for each member, which leads to that member's output. */
export function RunMap({ runs, only }: Props) {
  const { job, ids, statuses } = runs;
  if (ids.length > maxNamedCells) return <CanvasMap runs={runs} only={only} />;
  return (
    <ul className="named-cells" aria-label="Runs">
      {ids.map((id, i) => {
        const status = statuses[i] ?? "";
        return (
          [status, ""].includes(only) && (
            <li key={id}>
              <Link
                href={`/jobs/${job.id}/members/${id}`}
                aria-label={`${id}: ${labelOf(status)}`}
                title={`${id}: ${labelOf(status)}`}
              >
                <Mark status={status} size={18} /> <span className="cut">{id}</span>
              </Link>
            </li>
          )
        );
      })}
    </ul>
  );
}

/** Thousands of elements would block the page each time that they changed. */
function CanvasMap({ runs: { job, ids, statuses }, only }: Props) {
  const [, navigate] = useLocation();
  const { ref: frame, width } = useElementSize();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [current, setCurrent] = useState<number>();
  const painter = useMemo(() => new MapPainter(ids.length, width), [ids.length, width]);
  useLayoutEffect(() => {
    if (canvas.current && width > 0) painter.paint(canvas.current, statuses, only);
  }, [painter, statuses, only, width]);

  const open = (cell: number | undefined): void => {
    if (cell !== undefined) navigate(`/jobs/${job.id}/members/${ids[cell]}`);
  };
  const cellAt = ({ nativeEvent }: MouseEvent): number | undefined =>
    painter.cellAt(nativeEvent.offsetX, nativeEvent.offsetY);
  function onKeyDown(event: KeyboardEvent): void {
    const { columns } = painter;
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      Home: -ids.length,
      End: ids.length,
    }[event.key];
    if (event.key === "Enter") open(current);
    if (step === undefined) return;
    event.preventDefault();
    setCurrent(Math.max(0, Math.min(ids.length - 1, (current ?? 0) + step)));
  }

  return (
    <div>
      <div ref={frame} className="map">
        {/* biome-ignore lint/a11y/noInteractiveElementToNoninteractiveRole: the role lets a screen reader pass the arrow keys on */}
        <canvas
          ref={canvas}
          role="application"
          aria-label="A map of the runs. The arrow keys move, and Enter opens a member's output."
          tabIndex={0}
          style={{ width: painter.widthPx, height: painter.heightPx }}
          onKeyDown={onKeyDown}
          onFocus={() => setCurrent(current ?? 0)}
          onMouseMove={(event) => setCurrent(cellAt(event))}
          onMouseLeave={() => setCurrent(undefined)}
          onClick={(event) => open(cellAt(event))}
        />
        {current !== undefined && <div className="map-cursor" style={painter.boxOf(current)} />}
      </div>
      <div className="map-caption" role="status">
        {current === undefined
          ? "Choose a cell to see that member's output."
          : `${ids[current]}: ${labelOf(statuses[current] ?? "")}`}
      </div>
    </div>
  );
}
