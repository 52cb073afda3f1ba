// Original file: proto/muster/v1/job_result.proto

import type { Long } from '@grpc/proto-loader';

export interface DetachmentInit {
  'uid'?: (string);
  'connection'?: (number | string | Long);
  'removed'?: (boolean);
}

export interface Detachment {
  'uid': (string);
  'connection': (number);
  'removed': (boolean);
}
