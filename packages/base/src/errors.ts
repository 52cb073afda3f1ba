import { getSystemErrorMap } from "node:util";

/** For `.catch`: a file that does not exist gives nothing, and any other failure stays one. */
export function unlessMissing(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException | undefined)?.code !== "ENOENT") throw error;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Like `messageOf`, but a system error is only its description, for a sentence that already names the file. */
export function describeError(error: unknown): string {
  const errno = error instanceof Error && "errno" in error ? Number(error.errno) : 0;
  return getSystemErrorMap().get(errno)?.[1] ?? messageOf(error);
}

/** A file operation that failed. The message names the file and is fit to show to a user. */
export class FileError extends Error {
  override readonly name = "FileError";

  constructor(verb: string, path: string, cause: unknown) {
    super(`cannot ${verb} ${path}: ${describeError(cause)}`, { cause });
  }
}
