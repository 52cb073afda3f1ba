// Original file: proto/muster/v1/job.proto

import type { RunStatusInit as _muster_v1_RunStatusInit, RunStatus as _muster_v1_RunStatus } from '../../muster/v1/RunStatus.ts';
import type { ValueInit as _google_protobuf_ValueInit, Value as _google_protobuf_Value } from '../../google/protobuf/Value.ts';
import type { TimestampInit as _google_protobuf_TimestampInit, Timestamp as _google_protobuf_Timestamp } from '../../google/protobuf/Timestamp.ts';
import type { DurationInit as _google_protobuf_DurationInit, Duration as _google_protobuf_Duration } from '../../google/protobuf/Duration.ts';

export interface RunResultInit {
  'status'?: (_muster_v1_RunStatusInit);
  'exitCode'?: (number);
  'value'?: (_google_protobuf_ValueInit | null);
  'valueJson'?: (string);
  'error'?: (string);
  'startedAt'?: (_google_protobuf_TimestampInit | null);
  'duration'?: (_google_protobuf_DurationInit | null);
  'truncated'?: (boolean);
  '_exitCode'?: "exitCode";
  'returned'?: "value"|"valueJson";
}

export interface RunResult {
  'status': (_muster_v1_RunStatus);
  'exitCode'?: (number);
  'value'?: (_google_protobuf_Value | null);
  'valueJson'?: (string);
  'error': (string);
  'startedAt': (_google_protobuf_Timestamp | null);
  'duration': (_google_protobuf_Duration | null);
  'truncated': (boolean);
  '_exitCode'?: "exitCode";
  'returned'?: "value"|"valueJson";
}
