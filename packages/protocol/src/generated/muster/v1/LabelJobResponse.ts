// Original file: proto/muster/v1/job_result.proto


export interface LabelJobResponseInit {
  'changed'?: (boolean);
}

export interface LabelJobResponse {
  'changed': (boolean);
}
