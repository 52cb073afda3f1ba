// Original file: proto/muster/v1/job_result.proto

import type { JobInit as _muster_v1_JobInit, Job as _muster_v1_Job } from '../../muster/v1/Job.ts';

export interface JobChangeInit {
  'cursor'?: (string);
  'kind'?: (string);
  'job'?: (_muster_v1_JobInit | null);
}

export interface JobChange {
  'cursor': (string);
  'kind': (string);
  'job': (_muster_v1_Job | null);
}
