// Original file: proto/muster/v1/job_result.proto


export interface WatchJobRequestInit {
  'jobId'?: (string);
  'cursor'?: (string);
  'snapshot'?: (boolean);
}

export interface WatchJobRequest {
  'jobId': (string);
  'cursor': (string);
  'snapshot': (boolean);
}
