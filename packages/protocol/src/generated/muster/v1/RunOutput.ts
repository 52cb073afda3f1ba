// Original file: proto/muster/v1/job.proto


export interface RunOutputInit {
  'stdout'?: (string);
  'stderr'?: (string);
  'stdoutBytes'?: (Buffer | Uint8Array | string);
  'stderrBytes'?: (Buffer | Uint8Array | string);
  'offset'?: (number);
  'data'?: "stdout"|"stderr"|"stdoutBytes"|"stderrBytes";
}

export interface RunOutput {
  'stdout'?: (string);
  'stderr'?: (string);
  'stdoutBytes'?: (Buffer);
  'stderrBytes'?: (Buffer);
  'offset': (number);
  'data'?: "stdout"|"stderr"|"stdoutBytes"|"stderrBytes";
}
