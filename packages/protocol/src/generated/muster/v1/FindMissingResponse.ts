// Original file: proto/muster/v1/file.proto

import type { Long } from '@grpc/proto-loader';

export interface FindMissingResponseInit {
  'sha256'?: (string)[];
  'received'?: ({[key: string]: number | string | Long});
}

export interface FindMissingResponse {
  'sha256': (string)[];
  'received': ({[key: string]: number});
}
