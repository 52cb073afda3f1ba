// Original file: proto/muster/v1/file.proto

import type { DeliveryInit as _muster_v1_DeliveryInit, Delivery as _muster_v1_Delivery } from '../../muster/v1/Delivery.ts';
import type { Long } from '@grpc/proto-loader';

export interface FetchRequestInit {
  'grantId'?: (string);
  'sha256'?: (string);
  'offset'?: (number | string | Long);
  'length'?: (number | string | Long);
  'acceptDeflated'?: (boolean);
  'delivery'?: (_muster_v1_DeliveryInit | null);
}

export interface FetchRequest {
  'grantId': (string);
  'sha256': (string);
  'offset': (number);
  'length': (number);
  'acceptDeflated': (boolean);
  'delivery': (_muster_v1_Delivery | null);
}
