// Original file: proto/muster/v1/job_result.proto


export interface WatchJobChangesRequestInit {
  'cursor'?: (string);
}

export interface WatchJobChangesRequest {
  'cursor': (string);
}
