export const exitCodes = {
  success: 0,
  /** At least one run did not succeed. */
  runsFailed: 1,
  /** Also a malformed target, or one that matches nothing. */
  wrongCall: 2,
  /** The mesh could not be reached, or refused. */
  refused: 3,
  /** As a shell reports SIGINT and SIGPIPE. */
  interrupted: 130,
  outputClosed: 141,
  /** With --raw: the run gave no exit code, or only a part of its output. ssh uses the same. */
  rawFailed: 255,
} as const;
