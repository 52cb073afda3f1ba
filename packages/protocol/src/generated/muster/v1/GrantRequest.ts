// Original file: proto/muster/v1/file.proto

import type { MemberRefInit as _muster_v1_MemberRefInit, MemberRef as _muster_v1_MemberRef } from '../../muster/v1/MemberRef.ts';

export interface GrantRequestInit {
  'sha256'?: (string)[];
  'members'?: (_muster_v1_MemberRefInit)[];
  'deliveries'?: (boolean);
  'sensitive'?: (boolean);
  'namedSha256'?: (string)[];
}

export interface GrantRequest {
  'sha256': (string)[];
  'members': (_muster_v1_MemberRef)[];
  'deliveries': (boolean);
  'sensitive': (boolean);
  'namedSha256': (string)[];
}
