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
  readonly #sprites = new Map<string, HTMLCanvasElement>();
  readonly #painted: string[] = [];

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
    if (this.#painted.length === 0) {
      [canvas.width, canvas.height] = [this.widthPx * this.#scale, this.heightPx * this.#scale];
      context.scale(this.#scale, this.#scale);
    }
    for (const [cell, status] of statuses.entries()) {
      const isFaded = only !== "" && status !== only;
      const look = isFaded ? `${status} faded` : status;
      if (this.#painted[cell] === look) continue;
      const { left, top, width, height } = this.boxOf(cell);
      if (this.#painted[cell] !== undefined) context.clearRect(left, top, width, height);
      context.globalAlpha = isFaded ? 0.14 : 1;
      context.drawImage(this.#spriteOf(status), left, top, width, height);
      this.#painted[cell] = look;
    }
  }

  /** The same picture as the component Mark. */
  #spriteOf(status: string): HTMLCanvasElement {
    const known = this.#sprites.get(status);
    if (known) return known;
    const sprite = document.createElement("canvas");
    sprite.width = sprite.height = Math.ceil((this.#pitchPx - gapPx) * this.#scale);
    const context = sprite.getContext("2d") as CanvasRenderingContext2D;
    const { colour, mark } = lookOf(status);
    context.scale(sprite.width / 12, sprite.width / 12);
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
    this.#sprites.set(status, sprite);
    return sprite;
  }
}
