// Original file: proto/muster/v1/agent.proto

import type { HopInit as _muster_v1_HopInit, Hop as _muster_v1_Hop } from '../../muster/v1/Hop.ts';

export interface RouteInit {
  'contextUid'?: (string);
  'hops'?: (_muster_v1_HopInit)[];
}

export interface Route {
  'contextUid': (string);
  'hops': (_muster_v1_Hop)[];
}
