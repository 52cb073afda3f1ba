// Original file: proto/muster/v1/file.proto

import type { DurationInit as _google_protobuf_DurationInit, Duration as _google_protobuf_Duration } from '../../google/protobuf/Duration.ts';

export interface GrantRequestInit {
  'sha256'?: (string)[];
  'memberUids'?: (string)[];
  'waitOnline'?: (_google_protobuf_DurationInit | null);
}

export interface GrantRequest {
  'sha256': (string)[];
  'memberUids': (string)[];
  'waitOnline': (_google_protobuf_Duration | null);
}
