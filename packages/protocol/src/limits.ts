const KiB = 1024;
const MiB = 1024 * KiB;

/** Every limit that a user can meet. docs/limits.md lists them. */
export const limits = {
  /** A job's arguments, named arguments and environment together. */
  argumentBytes: MiB,
  variableBytes: 128 * KiB,
  /** Room for a list of 10,000 long ids. */
  targetLength: 512 * KiB,
  /** Parentheses, `not` and groups inside one another. */
  targetDepth: 64,
  /** Terms in a target once its groups are expanded. A list is one term. */
  targetTerms: 10_000,
  /** One glob or regular expression. */
  patternLength: 4 * KiB,
  factsBytes: 256 * KiB,
  /** Besides those, the facts that change all the time. */
  driftingFactsBytes: 32 * KiB,
  /** The facts that one listing of members may ask for by name, and the length of each key. */
  factsPerListing: 64,
  factKeyLength: KiB,
  /** What is kept of the reason why a context could not be opened. */
  contextErrorLength: 1000,
  /** Protobuf runtimes stop at 100 nested messages, and one level of JSON takes three. */
  jsonDepth: 24,
  labelsPerMember: 256,
  labelValueLength: KiB,
  /** The keys and values of one member's annotations, or of one job's. */
  annotationBytes: 16 * KiB,
  /** Ids, label keys, function names, request ids, and the names of tokens and groups. */
  nameLength: 253,
  membersPerJob: 100_000,
  /** This counts contents. Small files are packed, and share one. */
  filesPerJob: 10_000,
  /** Each of stdout and stderr. */
  runOutputBytes: 16 * MiB,
  jobOutputBytes: 512 * MiB,
  /** What each run may still store once its job has used up `jobOutputBytes`. */
  reservedOutputBytes: 8 * KiB,
  /** A function's return value, as JSON. */
  valueBytes: 2 * MiB,
  valueDepth: 256,
  errorLength: 8 * KiB,
  okExitCodes: 256,
  openRunsPerMember: 1000,
  rolloutStages: 100,
  canaryLength: 4 * KiB,
  /** Over all of its hosts. Past it, a play keeps only each host's verdict. */
  tasksPerPlay: 1_000_000,
  /** From a gateway to a context. */
  hops: 8,
  /** Timeouts, waits and splays. Timers count milliseconds in 31 bits. */
  durationMs: 24 * 24 * 3600 * 1000,
  /** One content, and all that one member is sent or sends back in a job. */
  fileBytes: 64 * 1024 * MiB,
  /** Files, folders and links in one push or pull. */
  treeEntries: 100_000,
  /** What one push may delete, and the globs that it may exclude. */
  deletions: 100_000,
  exclusions: 1000,
  /** The changes that a push's value names. */
  listedChanges: 1000,
  /** A push's diffs: each side of one file, the files, and all of them as JSON. */
  diffFileBytes: 100 * KiB,
  diffFiles: 200,
  diffBytes: MiB,
  /** A piece of output or of a file in one message. */
  chunkBytes: 256 * KiB,
  /** A module's own files, or the module_utils of one collection. */
  bundleBytes: 64 * MiB,
  modulesPerSource: 50_000,
  releaseBytes: 256 * MiB,
  unpackedReleaseBytes: 1024 * MiB,
  /** Archives, over all versions and architectures. */
  releases: 100,
  /** Those that one publisher sends at once, to callers with no token. */
  releaseDownloads: 100,
  /** How long a new agent may be given to prove itself. */
  trialMs: 3600 * 1000,
  /** For each of the two logs of changes. Past it, the oldest entries are dropped. */
  changeLogBytes: 128 * MiB,
  auditLogBytes: 1024 * MiB,
  pageSize: 1000,
  /** How long a link that signs in works. */
  linkMs: 5 * 60_000,
  /** Of one person or token, with its unused links. Past it, a link ends, or else the oldest session. */
  sessionsPerIdentity: 100,
  /** A request to the publisher, by gRPC or HTTP. */
  requestBytes: 4 * MiB,
  /** The streams that are open over HTTP on one publisher: of one credential, and of all. */
  webStreamsPerCaller: 100,
  webStreams: 2000,
  /** The output of unfinished runs that one publisher holds for all calls of /v1/run. */
  webHeldOutputBytes: 256 * MiB,
  runbookBytes: 256 * KiB,
  runbooks: 1000,
  /** Of one runbook, over all of its stages. */
  runbookSteps: 100,
  runbookParameters: 50,
  parameterBytes: 16 * KiB,
  stepRetries: 1000,
  approvals: 10,
  expressionLength: 1000,
  /** The turns of all the loops in one evaluation, such as those of `exists` and `map`. */
  expressionIterations: 10_000,
  /** The characters and items that all the functions and operators in one evaluation are given. */
  expressionSize: 1_000_000,
  /** What an expression can read of a step's stdout, of its stderr, and of its value. */
  stepOutputBytes: 64 * KiB,
  /** What an execution or a ledger keeps of an error. */
  stepErrorLength: 300,
  membersPerExecution: 10_000,
  /** Each stage's members times its steps, added up. */
  stepsPerExecution: 200_000,
  /** The labels and facts that an execution's expressions read, over all of its members. */
  executionFactsBytes: 16 * MiB,
  /** The steps with `on` that one execution has under way. It leaves that member room for other jobs. */
  delegatedSteps: 500,
  schedules: 100_000,
  /** Of one schedule: the slots that wait, and those that are under way. */
  openSlots: 100,
  ledgerEntries: 1000,
  notifications: 100,
  /** Of one notification: the messages that wait, and for how long one does. */
  waitingMessages: 10_000,
  messageAgeMs: 7 * 24 * 3600 * 1000,
  /** A tunnel's command line. */
  tunnelCommandBytes: 64 * KiB,
  /** What one side of a tunnel may have sent that the other has not consumed. */
  tunnelWindowBytes: 4 * MiB,
  tunnelWindowFrames: 4096,
  /** The rows of a terminal, and its columns. */
  terminalSize: 10_000,
  recordingBytes: 1024 * MiB,
} as const;
