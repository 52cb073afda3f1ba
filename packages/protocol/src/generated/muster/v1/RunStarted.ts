// Original file: proto/muster/v1/job.proto

import type { TimestampInit as _google_protobuf_TimestampInit, Timestamp as _google_protobuf_Timestamp } from '../../google/protobuf/Timestamp.ts';

export interface RunStartedInit {
  'startedAt'?: (_google_protobuf_TimestampInit | null);
}

export interface RunStarted {
  'startedAt': (_google_protobuf_Timestamp | null);
}
