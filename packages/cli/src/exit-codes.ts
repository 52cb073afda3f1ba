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
} as const;
