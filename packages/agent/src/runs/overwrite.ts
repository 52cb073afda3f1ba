import { closeSync, constants, openSync, writeFileSync } from "node:fs";

/**
 * Replaces a file's first line, which is all that is ever read of it. It does not truncate, so that there is one write,
 * which a kill cannot split.
 */
export function overwrite(path: string, line: string): void {
  const fd = openSync(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    writeFileSync(fd, line);
  } finally {
    closeSync(fd);
  }
}
