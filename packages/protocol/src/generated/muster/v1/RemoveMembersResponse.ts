// Original file: proto/muster/v1/context.proto


export interface RemoveMembersResponseInit {
  'ids'?: (string)[];
  'removingIds'?: (string)[];
  'removedUids'?: (string)[];
}

export interface RemoveMembersResponse {
  'ids': (string)[];
  'removingIds': (string)[];
  'removedUids': (string)[];
}
