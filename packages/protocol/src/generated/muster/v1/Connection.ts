// Original file: proto/muster/v1/context.proto

import type { Long } from '@grpc/proto-loader';

export interface ConnectionInit {
  'uid'?: (string);
  'number'?: (number | string | Long);
}

export interface Connection {
  'uid': (string);
  'number': (number);
}
