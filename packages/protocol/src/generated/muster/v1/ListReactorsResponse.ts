// Original file: proto/muster/v1/reactor.proto

import type { ReactorInit as _muster_v1_ReactorInit, Reactor as _muster_v1_Reactor } from '../../muster/v1/Reactor.ts';

export interface ListReactorsResponseInit {
  'reactors'?: (_muster_v1_ReactorInit)[];
}

export interface ListReactorsResponse {
  'reactors': (_muster_v1_Reactor)[];
}
