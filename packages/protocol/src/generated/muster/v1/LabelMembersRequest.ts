// Original file: proto/muster/v1/context.proto


export interface LabelMembersRequestInit {
  'target'?: (string);
  'set'?: ({[key: string]: string});
  'remove'?: (string)[];
}

export interface LabelMembersRequest {
  'target': (string);
  'set': ({[key: string]: string});
  'remove': (string)[];
}
