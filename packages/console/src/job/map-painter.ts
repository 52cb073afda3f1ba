import { lookOf } from "../components/status.tsx";

const gapPx = 2;
/** No browser draws a canvas with a longer side. */
const maxSidePx = 16_000;

/** Lays out a map of some width, and paints the cells that have changed since it last painted. */
export class MapPainter {
  readonly columns: number;
  readonly widthPx: number;
  readonly heightPx: number;
  readonly #count: number;
  /** From one cell to the next. */
  readonly #pitchPx: number;
  readonly #scale: number;
  readonly #patterns = new Map<string, CanvasPattern>();
  #painted: { readonly statuses: readonly string[]; readonly only: string } | undefined;

  constructor(count: number, roomPx: number) {
    // As large as fits in some 300 pixels of height, but always large enough for a mark.
    this.#pitchPx = Math.max(11, Math.min(26, Math.floor(Math.sqrt((roomPx * 300) / count))));
    this.#count = count;
    this.columns = Math.max(1, Math.floor(roomPx / this.#pitchPx));
    this.widthPx = this.columns * this.#pitchPx;
    this.heightPx = roomPx > 0 ? Math.ceil(count / this.columns) * this.#pitchPx : 0;
    this.#scale = Math.min(Math.ceil(devicePixelRatio), maxSidePx / this.heightPx);
  }

  cellAt(x: number, y: number): number | undefined {
    const cell = Math.floor(y / this.#pitchPx) * this.columns + Math.floor(x / this.#pitchPx);
    return cell >= 0 && cell < this.#count ? cell : undefined;
  }

  boxOf(cell: number): Record<"left" | "top" | "width" | "height", number> {
    const [pitch, size] = [this.#pitchPx, this.#pitchPx - gapPx];
    return {
      left: (cell % this.columns) * pitch,
      top: Math.floor(cell / this.columns) * pitch,
      width: size,
      height: size,
    };
  }

  paint(canvas: HTMLCanvasElement, statuses: readonly string[], only: string): void {
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    if (this.#painted === undefined) {
      [canvas.width, canvas.height] = [this.widthPx * this.#scale, this.heightPx * this.#scale];
      context.scale(this.#scale, this.#scale);
    }
    const before = this.#painted?.only === only ? this.#painted.statuses : [];
    // Neighbours in a row that have one status are painted at one stroke.
    for (let start = 0, end = 1; start < statuses.length; start = end++) {
      const status = statuses[start] ?? "";
      if (before[start] === status) continue;
      while (end % this.columns !== 0 && statuses[end] === status) end++;
      const { left, top } = this.boxOf(start);
      const area = [left, top, (end - start) * this.#pitchPx, this.#pitchPx] as const;
      context.clearRect(...area);
      context.globalAlpha = ["", status].includes(only) ? 1 : 0.14;
      context.fillStyle = this.#patternOf(status);
      context.fillRect(...area);
    }
    this.#painted = { statuses, only };
  }

  /** The picture of the component Mark, repeated in every cell. */
  #patternOf(status: string): CanvasPattern {
    const known = this.#patterns.get(status);
    if (known) return known;
    const tile = document.createElement("canvas");
    tile.width = tile.height = Math.ceil(this.#pitchPx * this.#scale);
    const context = tile.getContext("2d") as CanvasRenderingContext2D;
    const { colour, mark } = lookOf(status);
    const unit = (tile.width * (1 - gapPx / this.#pitchPx)) / 12;
    context.scale(unit, unit);
    Object.assign(context, {
      fillStyle: colour,
      strokeStyle: "#fff",
      lineWidth: 1.4,
      lineCap: "round",
      lineJoin: "round",
    });
    context.roundRect(0, 0, 12, 12, 3);
    context.fill();
    context.stroke(new Path2D(mark));
    const pattern = context.createPattern(tile, "repeat") as CanvasPattern;
    pattern.setTransform(new DOMMatrix().scale(this.#pitchPx / tile.width));
    this.#patterns.set(status, pattern);
    return pattern;
  }
}
