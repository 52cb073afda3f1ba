// Original file: proto/muster/v1/job_result.proto


export interface ListRunsRequestInit {
  'jobId'?: (string);
  'pageToken'?: (string);
}

export interface ListRunsRequest {
  'jobId': (string);
  'pageToken': (string);
}
