import { useCallback, useEffect, useState } from "react";

/** Browsers cannot scroll much further. Past it, a pixel of the scrollbar stands for more than a pixel of rows. */
const maxHeightPx = 8_000_000;
const spareRows = 6;

/**
 * Says which rows of a long list are on screen. Rows have one height, so nothing is kept for each: the libraries for
 * this keep an object a row, and an output can have 16 million.
 */
export function useVirtualRows(count: number, rowPx: number) {
  const [element, ref] = useState<HTMLElement | null>(null);
  const [{ scrollPx, viewPx }, setView] = useState({ scrollPx: 0, viewPx: 900 });

  useEffect(() => {
    if (element === null) return;
    const measure = (): void => setView({ scrollPx: element.scrollTop, viewPx: element.clientHeight });
    const resizes = new ResizeObserver(measure);
    resizes.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    return () => {
      resizes.disconnect();
      element.removeEventListener("scroll", measure);
    };
  }, [element]);

  const heightPx = Math.min(count * rowPx, maxHeightPx);
  const scale = heightPx < count * rowPx ? (count * rowPx - viewPx) / (heightPx - viewPx) : 1;
  const topRow = (Math.min(scrollPx, Math.max(0, heightPx - viewPx + rowPx)) * scale) / rowPx;
  const first = Math.max(0, Math.min(count, Math.floor(topRow)) - spareRows);
  const end = Math.min(count, Math.ceil(topRow + viewPx / rowPx) + spareRows);
  const scrollToRow = useCallback(
    (row: number) => element?.scrollTo({ top: (row * rowPx - element.clientHeight / 2) / scale }),
    [element, rowPx, scale],
  );
  return {
    /** For the element that scrolls. */
    ref,
    element,
    heightPx,
    first,
    /** The numbers of the rows to draw. */
    rows: Array.from({ length: end - first }, (_, i) => first + i),
    /** Where the first of them goes. */
    offsetPx: (topRow * rowPx) / scale - (topRow - first) * rowPx,
    scrollToRow,
  };
}

/** The part of a list to fetch for the rows from `first` on. It moves in steps, so that most scrolling needs no call. */
export function windowAround(first: number, step: number): { skip: number; pageSize: number } {
  return { skip: Math.max(0, Math.floor(first / step) - 1) * step, pageSize: 4 * step };
}
