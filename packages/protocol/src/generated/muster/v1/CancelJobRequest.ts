// Original file: proto/muster/v1/job_result.proto


export interface CancelJobRequestInit {
  'jobId'?: (string);
}

export interface CancelJobRequest {
  'jobId': (string);
}
