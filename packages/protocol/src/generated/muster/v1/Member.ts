// Original file: proto/muster/v1/member.proto

import type { StructInit as _google_protobuf_StructInit, Struct as _google_protobuf_Struct } from '../../google/protobuf/Struct.ts';
import type { TimestampInit as _google_protobuf_TimestampInit, Timestamp as _google_protobuf_Timestamp } from '../../google/protobuf/Timestamp.ts';
import type { ContextInit as _muster_v1_ContextInit, Context as _muster_v1_Context } from '../../muster/v1/Context.ts';
import type { Long } from '@grpc/proto-loader';

export interface MemberInit {
  'id'?: (string);
  'uid'?: (string);
  'online'?: (boolean);
  'labels'?: ({[key: string]: string});
  'facts'?: (_google_protobuf_StructInit | null);
  'joinedAt'?: (_google_protobuf_TimestampInit | null);
  'presenceChangedAt'?: (_google_protobuf_TimestampInit | null);
  'version'?: (string);
  'address'?: (string);
  'cloneAddress'?: (string);
  'context'?: (_muster_v1_ContextInit | null);
  'annotations'?: ({[key: string]: string});
  'finalizers'?: (string)[];
  'removing'?: (boolean);
  'revision'?: (number | string | Long);
  'features'?: (string)[];
  'inGrace'?: (boolean);
}

export interface Member {
  'id': (string);
  'uid': (string);
  'online': (boolean);
  'labels': ({[key: string]: string});
  'facts': (_google_protobuf_Struct | null);
  'joinedAt': (_google_protobuf_Timestamp | null);
  'presenceChangedAt': (_google_protobuf_Timestamp | null);
  'version': (string);
  'address': (string);
  'cloneAddress': (string);
  'context': (_muster_v1_Context | null);
  'annotations': ({[key: string]: string});
  'finalizers': (string)[];
  'removing': (boolean);
  'revision': (number);
  'features': (string)[];
  'inGrace': (boolean);
}
