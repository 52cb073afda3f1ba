// Original file: proto/muster/v1/job_result.proto

import type { RunStatusInit as _muster_v1_RunStatusInit, RunStatus as _muster_v1_RunStatus } from '../../muster/v1/RunStatus.ts';

export interface RunSummaryInit {
  'agent'?: (string);
  'uid'?: (string);
  'status'?: (_muster_v1_RunStatusInit);
}

export interface RunSummary {
  'agent': (string);
  'uid': (string);
  'status': (_muster_v1_RunStatus);
}
