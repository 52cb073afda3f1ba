// Original file: proto/muster/v1/member.proto

import type { HopInit as _muster_v1_HopInit, Hop as _muster_v1_Hop } from '../../muster/v1/Hop.ts';

export interface MemberRefInit {
  'id'?: (string);
  'uid'?: (string);
  'online'?: (boolean);
  'hops'?: (_muster_v1_HopInit)[];
  'gatewayUids'?: (string)[];
}

export interface MemberRef {
  'id': (string);
  'uid': (string);
  'online': (boolean);
  'hops': (_muster_v1_Hop)[];
  'gatewayUids': (string)[];
}
