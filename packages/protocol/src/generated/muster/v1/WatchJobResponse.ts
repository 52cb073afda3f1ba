// Original file: proto/muster/v1/job_result.proto

import type { JobInit as _muster_v1_JobInit, Job as _muster_v1_Job } from '../../muster/v1/Job.ts';
import type { JobEventInit as _muster_v1_JobEventInit, JobEvent as _muster_v1_JobEvent } from '../../muster/v1/JobEvent.ts';

export interface WatchJobResponseInit {
  'job'?: (_muster_v1_JobInit | null);
  'events'?: (_muster_v1_JobEventInit)[];
}

export interface WatchJobResponse {
  'job': (_muster_v1_Job | null);
  'events': (_muster_v1_JobEvent)[];
}
