// Original file: proto/muster/v1/context.proto

import type { ConnectionInit as _muster_v1_ConnectionInit, Connection as _muster_v1_Connection } from '../../muster/v1/Connection.ts';

export interface EvictionInit {
  'connection'?: (_muster_v1_ConnectionInit | null);
  'removed'?: (boolean);
}

export interface Eviction {
  'connection': (_muster_v1_Connection | null);
  'removed': (boolean);
}
