// Original file: proto/muster/v1/context.proto

import type { MemberRefInit as _muster_v1_MemberRefInit, MemberRef as _muster_v1_MemberRef } from '../../muster/v1/MemberRef.ts';

export interface ResolveTargetResponseInit {
  'members'?: (_muster_v1_MemberRefInit)[];
  'unknownIds'?: (string)[];
  'usesFacts'?: (boolean);
  'untrustedGateways'?: (boolean);
}

export interface ResolveTargetResponse {
  'members': (_muster_v1_MemberRef)[];
  'unknownIds': (string)[];
  'usesFacts': (boolean);
  'untrustedGateways': (boolean);
}
