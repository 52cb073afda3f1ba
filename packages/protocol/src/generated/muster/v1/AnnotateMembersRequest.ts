// Original file: proto/muster/v1/context.proto


export interface AnnotateMembersRequestInit {
  'target'?: (string);
  'set'?: ({[key: string]: string});
  'remove'?: (string)[];
}

export interface AnnotateMembersRequest {
  'target': (string);
  'set': ({[key: string]: string});
  'remove': (string)[];
}
