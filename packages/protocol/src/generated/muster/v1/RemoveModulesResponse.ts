// Original file: proto/muster/v1/file.proto


export interface RemoveModulesResponseInit {
}

export interface RemoveModulesResponse {
}
