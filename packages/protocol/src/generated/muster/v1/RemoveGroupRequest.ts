// Original file: proto/muster/v1/context.proto


export interface RemoveGroupRequestInit {
  'name'?: (string);
}

export interface RemoveGroupRequest {
  'name': (string);
}
