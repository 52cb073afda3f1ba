// Original file: proto/muster/v1/job.proto

import type { JobStateInit as _muster_v1_JobStateInit, JobState as _muster_v1_JobState } from '../../muster/v1/JobState.ts';
import type { RunCountsInit as _muster_v1_RunCountsInit, RunCounts as _muster_v1_RunCounts } from '../../muster/v1/RunCounts.ts';
import type { TimestampInit as _google_protobuf_TimestampInit, Timestamp as _google_protobuf_Timestamp } from '../../google/protobuf/Timestamp.ts';
import type { JobPolicyInit as _muster_v1_JobPolicyInit, JobPolicy as _muster_v1_JobPolicy } from '../../muster/v1/JobPolicy.ts';
import type { StopReasonInit as _muster_v1_StopReasonInit, StopReason as _muster_v1_StopReason } from '../../muster/v1/StopReason.ts';
import type { Long } from '@grpc/proto-loader';

export interface JobInit {
  'id'?: (string);
  'target'?: (string);
  'function'?: (string);
  'preview'?: (string);
  'publisher'?: (string);
  'state'?: (_muster_v1_JobStateInit);
  'counts'?: (_muster_v1_RunCountsInit | null);
  'createdAt'?: (_google_protobuf_TimestampInit | null);
  'finishedAt'?: (_google_protobuf_TimestampInit | null);
  'policy'?: (_muster_v1_JobPolicyInit | null);
  'stopReason'?: (_muster_v1_StopReasonInit);
  'retryOf'?: (string);
  'withheld'?: (boolean);
  'grantId'?: (string);
  'title'?: (string);
  'changed'?: (number);
  'labels'?: ({[key: string]: string});
  'annotations'?: ({[key: string]: string});
  'revision'?: (number | string | Long);
}

export interface Job {
  'id': (string);
  'target': (string);
  'function': (string);
  'preview': (string);
  'publisher': (string);
  'state': (_muster_v1_JobState);
  'counts': (_muster_v1_RunCounts | null);
  'createdAt': (_google_protobuf_Timestamp | null);
  'finishedAt': (_google_protobuf_Timestamp | null);
  'policy': (_muster_v1_JobPolicy | null);
  'stopReason': (_muster_v1_StopReason);
  'retryOf': (string);
  'withheld': (boolean);
  'grantId': (string);
  'title': (string);
  'changed': (number);
  'labels': ({[key: string]: string});
  'annotations': ({[key: string]: string});
  'revision': (number);
}
