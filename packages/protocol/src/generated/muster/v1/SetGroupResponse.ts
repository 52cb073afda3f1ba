// Original file: proto/muster/v1/context.proto


export interface SetGroupResponseInit {
}

export interface SetGroupResponse {
}
