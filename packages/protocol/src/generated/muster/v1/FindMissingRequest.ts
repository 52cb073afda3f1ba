// Original file: proto/muster/v1/file.proto

import type { DeliveryInit as _muster_v1_DeliveryInit, Delivery as _muster_v1_Delivery } from '../../muster/v1/Delivery.ts';
import type { Long } from '@grpc/proto-loader';

export interface FindMissingRequestInit {
  'sha256'?: (string)[];
  'delivery'?: (_muster_v1_DeliveryInit | null);
  'sizes'?: ({[key: string]: number | string | Long});
}

export interface FindMissingRequest {
  'sha256': (string)[];
  'delivery': (_muster_v1_Delivery | null);
  'sizes': ({[key: string]: number});
}
