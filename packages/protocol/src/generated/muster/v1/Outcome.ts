// Original file: proto/muster/v1/agent.proto

import type { RunStatusInit as _muster_v1_RunStatusInit, RunStatus as _muster_v1_RunStatus } from '../../muster/v1/RunStatus.ts';

export interface OutcomeInit {
  'status'?: (_muster_v1_RunStatusInit);
  'exitCode'?: (number);
  'valueJson'?: (string);
  'error'?: (string);
  'durationMs'?: (number | string);
  'truncated'?: (boolean);
  '_exitCode'?: "exitCode";
  '_durationMs'?: "durationMs";
}

export interface Outcome {
  'status': (_muster_v1_RunStatus);
  'exitCode'?: (number);
  'valueJson': (string);
  'error': (string);
  'durationMs'?: (number);
  'truncated': (boolean);
  '_exitCode'?: "exitCode";
  '_durationMs'?: "durationMs";
}
