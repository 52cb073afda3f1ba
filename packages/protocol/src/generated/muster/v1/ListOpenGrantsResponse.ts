// Original file: proto/muster/v1/job_result.proto


export interface ListOpenGrantsResponseInit {
  'grantIds'?: (string)[];
}

export interface ListOpenGrantsResponse {
  'grantIds': (string)[];
}
