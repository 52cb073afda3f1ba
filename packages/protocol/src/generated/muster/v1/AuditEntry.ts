// Original file: proto/muster/v1/audit.proto

import type { TimestampInit as _google_protobuf_TimestampInit, Timestamp as _google_protobuf_Timestamp } from '../../google/protobuf/Timestamp.ts';

export interface AuditEntryInit {
  'cursor'?: (string);
  'time'?: (_google_protobuf_TimestampInit | null);
  'who'?: (string);
  'address'?: (string);
  'action'?: (string);
  'details'?: ({[key: string]: string});
  'members'?: (string)[];
  'refusal'?: (string);
}

export interface AuditEntry {
  'cursor': (string);
  'time': (_google_protobuf_Timestamp | null);
  'who': (string);
  'address': (string);
  'action': (string);
  'details': ({[key: string]: string});
  'members': (string)[];
  'refusal': (string);
}
