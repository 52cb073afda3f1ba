// Original file: proto/muster/v1/context.proto


export interface AnnotateMembersResponseInit {
  'ids'?: (string)[];
  'unknownIds'?: (string)[];
  'changedIds'?: (string)[];
}

export interface AnnotateMembersResponse {
  'ids': (string)[];
  'unknownIds': (string)[];
  'changedIds': (string)[];
}
