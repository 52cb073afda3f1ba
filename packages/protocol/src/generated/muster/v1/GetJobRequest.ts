// Original file: proto/muster/v1/job_result.proto


export interface GetJobRequestInit {
  'jobId'?: (string);
}

export interface GetJobRequest {
  'jobId': (string);
}
