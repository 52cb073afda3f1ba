// Original file: proto/muster/v1/audit.proto


export interface RecordAuditResponseInit {
}

export interface RecordAuditResponse {
}
