// Original file: proto/muster/v1/context.proto


export interface ResolveTargetRequestInit {
  'target'?: (string);
  'uids'?: (string)[];
}

export interface ResolveTargetRequest {
  'target': (string);
  'uids': (string)[];
}
