/** News of output is passed on at most this often, so that a chatty command makes few events. */
const intervalMs = 25;

/** `note` has `tell` called soon. `flush` is for the end of the command, and calls it now if it is due. */
export function throttleOutput(tell: () => void): { note(): void; flush(): void } {
  let timer: NodeJS.Timeout | undefined;
  const flush = (): void => {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    tell();
  };
  const note = (): void => {
    timer ??= setTimeout(flush, intervalMs).unref();
  };
  return { note, flush };
}
