// Original file: proto/muster/v1/context.proto


export interface SetGroupRequestInit {
  'name'?: (string);
  'target'?: (string);
}

export interface SetGroupRequest {
  'name': (string);
  'target': (string);
}
