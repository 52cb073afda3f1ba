// Original file: proto/muster/v1/context.proto


export interface RemoveMembersRequestInit {
  'uids'?: (string)[];
}

export interface RemoveMembersRequest {
  'uids': (string)[];
}
