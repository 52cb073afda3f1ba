// Original file: proto/muster/v1/context.proto


export interface LabelMembersResponseInit {
  'ids'?: (string)[];
  'unknownIds'?: (string)[];
  'changedIds'?: (string)[];
}

export interface LabelMembersResponse {
  'ids': (string)[];
  'unknownIds': (string)[];
  'changedIds': (string)[];
}
