const checkEveryMs = 500;

/** Sends this process SIGTERM if the npm that started it dies without passing a signal on, as under SIGKILL. */
export function stopWithNpm() {
  if (!process.env.npm_lifecycle_event) return;
  const parent = process.ppid;
  const timer = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(timer);
    // In a container's first process this would be pid 1, which has no parent to lose.
    if (process.pid > 1) process.kill(process.pid, "SIGTERM");
  }, checkEveryMs);
  timer.unref();
}
