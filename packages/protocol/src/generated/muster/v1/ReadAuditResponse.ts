// Original file: proto/muster/v1/audit.proto

import type { AuditEntryInit as _muster_v1_AuditEntryInit, AuditEntry as _muster_v1_AuditEntry } from '../../muster/v1/AuditEntry.ts';

export interface ReadAuditResponseInit {
  'entries'?: (_muster_v1_AuditEntryInit)[];
}

export interface ReadAuditResponse {
  'entries': (_muster_v1_AuditEntry)[];
}
