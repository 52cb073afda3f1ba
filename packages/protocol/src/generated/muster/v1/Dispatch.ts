// Original file: proto/muster/v1/job_result.proto

import type { OrderInit as _muster_v1_OrderInit, Order as _muster_v1_Order } from '../../muster/v1/Order.ts';
import type { Long } from '@grpc/proto-loader';

export interface DispatchInit {
  'order'?: (_muster_v1_OrderInit | null);
  'connections'?: ({[key: string]: number | string | Long});
}

export interface Dispatch {
  'order': (_muster_v1_Order | null);
  'connections': ({[key: string]: number});
}
