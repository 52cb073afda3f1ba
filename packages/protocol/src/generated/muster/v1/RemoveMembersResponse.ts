// Original file: proto/muster/v1/context.proto


export interface RemoveMembersResponseInit {
  'ids'?: (string)[];
}

export interface RemoveMembersResponse {
  'ids': (string)[];
}
