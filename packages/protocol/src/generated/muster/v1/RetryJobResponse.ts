// Original file: proto/muster/v1/publisher.proto


export interface RetryJobResponseInit {
  'jobId'?: (string);
}

export interface RetryJobResponse {
  'jobId': (string);
}
