// Original file: proto/muster/v1/job_result.proto

import type { JobInit as _muster_v1_JobInit, Job as _muster_v1_Job } from '../../muster/v1/Job.ts';

export interface ListJobsResponseInit {
  'jobs'?: (_muster_v1_JobInit)[];
  'nextPageToken'?: (string);
}

export interface ListJobsResponse {
  'jobs': (_muster_v1_Job)[];
  'nextPageToken': (string);
}
