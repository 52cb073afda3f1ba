// Original file: proto/muster/v1/job.proto

import type { RunStartedInit as _muster_v1_RunStartedInit, RunStarted as _muster_v1_RunStarted } from '../../muster/v1/RunStarted.ts';
import type { RunOutputInit as _muster_v1_RunOutputInit, RunOutput as _muster_v1_RunOutput } from '../../muster/v1/RunOutput.ts';
import type { RunResultInit as _muster_v1_RunResultInit, RunResult as _muster_v1_RunResult } from '../../muster/v1/RunResult.ts';

export interface JobEventInit {
  'agent'?: (string);
  'started'?: (_muster_v1_RunStartedInit | null);
  'output'?: (_muster_v1_RunOutputInit | null);
  'result'?: (_muster_v1_RunResultInit | null);
  'cursor'?: (string);
  'event'?: "started"|"output"|"result";
}

export interface JobEvent {
  'agent': (string);
  'started'?: (_muster_v1_RunStarted | null);
  'output'?: (_muster_v1_RunOutput | null);
  'result'?: (_muster_v1_RunResult | null);
  'cursor': (string);
  'event'?: "started"|"output"|"result";
}
