// Original file: proto/muster/v1/context.proto

import type { MemberInit as _muster_v1_MemberInit, Member as _muster_v1_Member } from '../../muster/v1/Member.ts';

export interface ListMembersResponseInit {
  'members'?: (_muster_v1_MemberInit)[];
  'nextPageToken'?: (string);
  'unknownIds'?: (string)[];
}

export interface ListMembersResponse {
  'members': (_muster_v1_Member)[];
  'nextPageToken': (string);
  'unknownIds': (string)[];
}
