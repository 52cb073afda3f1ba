// Original file: proto/muster/v1/job.proto

import type { DurationInit as _google_protobuf_DurationInit, Duration as _google_protobuf_Duration } from '../../google/protobuf/Duration.ts';
import type { RolloutInit as _muster_v1_RolloutInit, Rollout as _muster_v1_Rollout } from '../../muster/v1/Rollout.ts';

export interface JobPolicyInit {
  'waitOnline'?: (_google_protobuf_DurationInit | null);
  'rollout'?: (_muster_v1_RolloutInit | null);
  'sensitive'?: (boolean);
}

export interface JobPolicy {
  'waitOnline': (_google_protobuf_Duration | null);
  'rollout': (_muster_v1_Rollout | null);
  'sensitive': (boolean);
}
