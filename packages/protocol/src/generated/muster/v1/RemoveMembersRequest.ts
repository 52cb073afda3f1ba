// Original file: proto/muster/v1/context.proto


export interface RemoveMembersRequestInit {
  'uids'?: (string)[];
  'force'?: (boolean);
}

export interface RemoveMembersRequest {
  'uids': (string)[];
  'force': (boolean);
}
