/** Aborts at the first SIGINT, SIGTERM or SIGHUP, with the signal's name as the reason. Later ones do nothing. */
export function stopSignal(others: readonly NodeJS.Signals[] = []): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP", ...others]) process.on(name, () => controller.abort(name));
  return controller.signal;
}
