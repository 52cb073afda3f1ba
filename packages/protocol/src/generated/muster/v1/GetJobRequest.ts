// Original file: proto/muster/v1/job_result.proto


export interface GetJobRequestInit {
  'jobId'?: (string);
  'whole'?: (boolean);
}

export interface GetJobRequest {
  'jobId': (string);
  'whole': (boolean);
}
