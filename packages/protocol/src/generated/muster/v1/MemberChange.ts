// Original file: proto/muster/v1/context.proto

import type { MemberInit as _muster_v1_MemberInit, Member as _muster_v1_Member } from '../../muster/v1/Member.ts';

export interface MemberChangeInit {
  'cursor'?: (string);
  'kind'?: (string);
  'member'?: (_muster_v1_MemberInit | null);
}

export interface MemberChange {
  'cursor': (string);
  'kind': (string);
  'member': (_muster_v1_Member | null);
}
