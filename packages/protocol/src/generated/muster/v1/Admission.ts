// Original file: proto/muster/v1/context.proto

import type { Long } from '@grpc/proto-loader';

export interface AdmissionInit {
  'number'?: (number | string | Long);
  'heldFrom'?: (string);
  'removed'?: (boolean);
  'verdict'?: "number"|"heldFrom"|"removed";
}

export interface Admission {
  'number'?: (number);
  'heldFrom'?: (string);
  'removed'?: (boolean);
  'verdict'?: "number"|"heldFrom"|"removed";
}
