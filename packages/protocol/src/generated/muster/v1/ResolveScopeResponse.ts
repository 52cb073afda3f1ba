// Original file: proto/muster/v1/context.proto


export interface ResolveScopeResponseInit {
  'uids'?: (string)[];
}

export interface ResolveScopeResponse {
  'uids': (string)[];
}
