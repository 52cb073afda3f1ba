// Original file: proto/muster/v1/audit.proto


export interface ReadAuditRequestInit {
  'cursor'?: (string);
  'oldestFirst'?: (boolean);
}

export interface ReadAuditRequest {
  'cursor': (string);
  'oldestFirst': (boolean);
}
