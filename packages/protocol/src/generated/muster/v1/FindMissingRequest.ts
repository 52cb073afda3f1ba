// Original file: proto/muster/v1/file.proto

import type { DeliveryInit as _muster_v1_DeliveryInit, Delivery as _muster_v1_Delivery } from '../../muster/v1/Delivery.ts';

export interface FindMissingRequestInit {
  'sha256'?: (string)[];
  'delivery'?: (_muster_v1_DeliveryInit | null);
}

export interface FindMissingRequest {
  'sha256': (string)[];
  'delivery': (_muster_v1_Delivery | null);
}
