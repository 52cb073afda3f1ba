// Original file: proto/muster/v1/job_result.proto

import type { JobInit as _muster_v1_JobInit, Job as _muster_v1_Job } from '../../muster/v1/Job.ts';
import type { JobEventInit as _muster_v1_JobEventInit, JobEvent as _muster_v1_JobEvent } from '../../muster/v1/JobEvent.ts';

export interface RunJobResponseInit {
  'job'?: (_muster_v1_JobInit | null);
  'events'?: (_muster_v1_JobEventInit)[];
}

export interface RunJobResponse {
  'job': (_muster_v1_Job | null);
  'events': (_muster_v1_JobEvent)[];
}
