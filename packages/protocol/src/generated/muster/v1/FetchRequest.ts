// Original file: proto/muster/v1/file.proto

import type { Long } from '@grpc/proto-loader';

export interface FetchRequestInit {
  'grantId'?: (string);
  'sha256'?: (string);
  'offset'?: (number | string | Long);
}

export interface FetchRequest {
  'grantId': (string);
  'sha256': (string);
  'offset': (number);
}
