// Original file: proto/muster/v1/job_result.proto

import type { JobChangeInit as _muster_v1_JobChangeInit, JobChange as _muster_v1_JobChange } from '../../muster/v1/JobChange.ts';

export interface WatchJobChangesResponseInit {
  'changes'?: (_muster_v1_JobChangeInit)[];
  'cursor'?: (string);
  'caughtUp'?: (boolean);
}

export interface WatchJobChangesResponse {
  'changes': (_muster_v1_JobChange)[];
  'cursor': (string);
  'caughtUp': (boolean);
}
