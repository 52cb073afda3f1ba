// Original file: proto/muster/v1/file.proto

import type { Long } from '@grpc/proto-loader';

export interface UploadResponseInit {
  'size'?: (number | string | Long);
}

export interface UploadResponse {
  'size': (number);
}
