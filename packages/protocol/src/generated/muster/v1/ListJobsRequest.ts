// Original file: proto/muster/v1/job_result.proto

import type { JobStateInit as _muster_v1_JobStateInit, JobState as _muster_v1_JobState } from '../../muster/v1/JobState.ts';

export interface ListJobsRequestInit {
  'pageSize'?: (number);
  'pageToken'?: (string);
  'state'?: (_muster_v1_JobStateInit);
  'function'?: (string);
  'publisher'?: (string);
}

export interface ListJobsRequest {
  'pageSize': (number);
  'pageToken': (string);
  'state': (_muster_v1_JobState);
  'function': (string);
  'publisher': (string);
}
