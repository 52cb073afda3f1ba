// Original file: proto/muster/v1/token.proto

import type { TokenKindInit as _muster_v1_TokenKindInit, TokenKind as _muster_v1_TokenKind } from '../../muster/v1/TokenKind.ts';
import type { RoleInit as _muster_v1_RoleInit, Role as _muster_v1_Role } from '../../muster/v1/Role.ts';
import type { TimestampInit as _google_protobuf_TimestampInit, Timestamp as _google_protobuf_Timestamp } from '../../google/protobuf/Timestamp.ts';
import type { ScopeInit as _muster_v1_ScopeInit, Scope as _muster_v1_Scope } from '../../muster/v1/Scope.ts';

export interface TokenInit {
  'name'?: (string);
  'uid'?: (string);
  'kind'?: (_muster_v1_TokenKindInit);
  'role'?: (_muster_v1_RoleInit);
  'createdAt'?: (_google_protobuf_TimestampInit | null);
  'expiresAt'?: (_google_protobuf_TimestampInit | null);
  'labels'?: ({[key: string]: string});
  'idPattern'?: (string);
  'usesLeft'?: (number);
  'scope'?: (_muster_v1_ScopeInit | null);
  '_usesLeft'?: "usesLeft";
}

export interface Token {
  'name': (string);
  'uid': (string);
  'kind': (_muster_v1_TokenKind);
  'role': (_muster_v1_Role);
  'createdAt': (_google_protobuf_Timestamp | null);
  'expiresAt': (_google_protobuf_Timestamp | null);
  'labels': ({[key: string]: string});
  'idPattern': (string);
  'usesLeft'?: (number);
  'scope': (_muster_v1_Scope | null);
  '_usesLeft'?: "usesLeft";
}
