// Original file: proto/muster/v1/job_result.proto


export interface CreateJobResponseInit {
  'jobId'?: (string);
}

export interface CreateJobResponse {
  'jobId': (string);
}
