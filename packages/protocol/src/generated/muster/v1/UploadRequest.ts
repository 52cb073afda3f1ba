// Original file: proto/muster/v1/file.proto

import type { DeliveryInit as _muster_v1_DeliveryInit, Delivery as _muster_v1_Delivery } from '../../muster/v1/Delivery.ts';
import type { Long } from '@grpc/proto-loader';

export interface UploadRequestInit {
  'sha256'?: (string);
  'data'?: (Buffer | Uint8Array | string);
  'deflated'?: (boolean);
  'offset'?: (number | string | Long);
  'delivery'?: (_muster_v1_DeliveryInit | null);
}

export interface UploadRequest {
  'sha256': (string);
  'data': (Buffer);
  'deflated': (boolean);
  'offset': (number);
  'delivery': (_muster_v1_Delivery | null);
}
