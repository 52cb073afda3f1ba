// Original file: proto/muster/v1/context.proto


export interface ResolveScopeRequestInit {
  'target'?: (string);
}

export interface ResolveScopeRequest {
  'target': (string);
}
