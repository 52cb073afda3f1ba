// Original file: proto/muster/v1/context.proto

import type { DurationInit as _google_protobuf_DurationInit, Duration as _google_protobuf_Duration } from '../../google/protobuf/Duration.ts';

export interface CreateJoinTokenRequestInit {
  'name'?: (string);
  'labels'?: ({[key: string]: string});
  'idPattern'?: (string);
  'ttl'?: (_google_protobuf_DurationInit | null);
  'uses'?: (number);
}

export interface CreateJoinTokenRequest {
  'name': (string);
  'labels': ({[key: string]: string});
  'idPattern': (string);
  'ttl': (_google_protobuf_Duration | null);
  'uses': (number);
}
