// Original file: proto/muster/v1/context.proto


export interface RemoveGroupResponseInit {
}

export interface RemoveGroupResponse {
}
