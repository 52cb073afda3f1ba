/** New output is announced at most this often, so that a command that prints a lot makes few events. */
const intervalMs = 25;

/** `notify` schedules one call of `onOutput`. `flush` makes a scheduled call at once, for when the command ends. */
export function throttleOutput(onOutput: () => void): { notify(): void; flush(): void } {
  let timer: NodeJS.Timeout | undefined;
  const flush = (): void => {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    onOutput();
  };
  const notify = (): void => {
    timer ??= setTimeout(flush, intervalMs).unref();
  };
  return { notify, flush };
}
