// Original file: proto/muster/v1/job_result.proto


export interface LabelJobResponseInit {
}

export interface LabelJobResponse {
}
