// V8 lets a small heap grow by only 8 MiB before it collects all of it, and counts buffers in that. A process that passes
// 100 MiB a second then spends a third of its time marking. With room for one scavenge's worth of buffers, it does not.
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const headroomBytes = 96 * 1024 * 1024;
/** Pieces that are smaller than this never come fast enough to matter. */
const bulkBytes = 32 * 1024;
const lastsMs = 5000;

let timer: NodeJS.Timeout | undefined;

/** For a process whose heap stays the same size. A large heap has that room anyway. */
export function widenHeap(): void {
  const percent = Math.round((100 * headroomBytes) / getHeapStatistics().used_heap_size);
  if (percent > 100) setFlagsFromString(`--heap-growing-percent=${percent}`);
}

/** For any other process: call it with each piece of data. An idle process goes back to V8's own rule. */
export function widenHeapFor({ length }: Uint8Array): void {
  if (timer || length < bulkBytes) return;
  widenHeap();
  timer = setTimeout(() => {
    timer = undefined;
    setFlagsFromString("--heap-growing-percent=0");
  }, lastsMs).unref();
}
