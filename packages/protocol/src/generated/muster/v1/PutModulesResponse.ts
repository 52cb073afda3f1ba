// Original file: proto/muster/v1/file.proto


export interface PutModulesResponseInit {
}

export interface PutModulesResponse {
}
