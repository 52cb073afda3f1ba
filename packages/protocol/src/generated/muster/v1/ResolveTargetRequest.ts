// Original file: proto/muster/v1/context.proto

import type { AuditEntryInit as _muster_v1_AuditEntryInit, AuditEntry as _muster_v1_AuditEntry } from '../../muster/v1/AuditEntry.ts';

export interface ResolveTargetRequestInit {
  'target'?: (string);
  'uids'?: (string)[];
  'intent'?: (_muster_v1_AuditEntryInit | null);
}

export interface ResolveTargetRequest {
  'target': (string);
  'uids': (string)[];
  'intent': (_muster_v1_AuditEntry | null);
}
