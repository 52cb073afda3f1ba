// Original file: proto/muster/v1/context.proto


export interface AddContextResponseInit {
}

export interface AddContextResponse {
}
