// Original file: proto/muster/v1/publisher.proto

import type { StructInit as _google_protobuf_StructInit, Struct as _google_protobuf_Struct } from '../../google/protobuf/Struct.ts';
import type { DurationInit as _google_protobuf_DurationInit, Duration as _google_protobuf_Duration } from '../../google/protobuf/Duration.ts';
import type { RolloutInit as _muster_v1_RolloutInit, Rollout as _muster_v1_Rollout } from '../../muster/v1/Rollout.ts';

export interface RunRequestInit {
  'target'?: (string);
  'function'?: (string);
  'args'?: (string)[];
  'kwargs'?: (_google_protobuf_StructInit | null);
  'timeout'?: (_google_protobuf_DurationInit | null);
  'cwd'?: (string);
  'env'?: ({[key: string]: string});
  'requestId'?: (string);
  'waitOnline'?: (_google_protobuf_DurationInit | null);
  'splay'?: (_google_protobuf_DurationInit | null);
  'rollout'?: (_muster_v1_RolloutInit | null);
  'sensitive'?: (boolean);
  'files'?: (string)[];
  'user'?: (string);
  'deliveries'?: (boolean);
  'check'?: (boolean);
  'diff'?: (boolean);
  'title'?: (string);
  'labels'?: ({[key: string]: string});
  'annotations'?: ({[key: string]: string});
}

export interface RunRequest {
  'target': (string);
  'function': (string);
  'args': (string)[];
  'kwargs': (_google_protobuf_Struct | null);
  'timeout': (_google_protobuf_Duration | null);
  'cwd': (string);
  'env': ({[key: string]: string});
  'requestId': (string);
  'waitOnline': (_google_protobuf_Duration | null);
  'splay': (_google_protobuf_Duration | null);
  'rollout': (_muster_v1_Rollout | null);
  'sensitive': (boolean);
  'files': (string)[];
  'user': (string);
  'deliveries': (boolean);
  'check': (boolean);
  'diff': (boolean);
  'title': (string);
  'labels': ({[key: string]: string});
  'annotations': ({[key: string]: string});
}
