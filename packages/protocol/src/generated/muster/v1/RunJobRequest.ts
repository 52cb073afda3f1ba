// Original file: proto/muster/v1/job_result.proto

import type { CreateJobRequestInit as _muster_v1_CreateJobRequestInit, CreateJobRequest as _muster_v1_CreateJobRequest } from '../../muster/v1/CreateJobRequest.ts';

export interface RunJobRequestInit {
  'job'?: (_muster_v1_CreateJobRequestInit | null);
}

export interface RunJobRequest {
  'job': (_muster_v1_CreateJobRequest | null);
}
