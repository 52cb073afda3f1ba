// Original file: proto/muster/v1/job_result.proto

import type { JobInit as _muster_v1_JobInit, Job as _muster_v1_Job } from '../../muster/v1/Job.ts';
import type { InvocationInit as _muster_v1_InvocationInit, Invocation as _muster_v1_Invocation } from '../../muster/v1/Invocation.ts';

export interface GetJobResponseInit {
  'job'?: (_muster_v1_JobInit | null);
  'invocation'?: (_muster_v1_InvocationInit | null);
}

export interface GetJobResponse {
  'job': (_muster_v1_Job | null);
  'invocation': (_muster_v1_Invocation | null);
}
