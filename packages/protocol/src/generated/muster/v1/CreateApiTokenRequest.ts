// Original file: proto/muster/v1/context.proto

import type { RoleInit as _muster_v1_RoleInit, Role as _muster_v1_Role } from '../../muster/v1/Role.ts';
import type { DurationInit as _google_protobuf_DurationInit, Duration as _google_protobuf_Duration } from '../../google/protobuf/Duration.ts';
import type { ScopeInit as _muster_v1_ScopeInit, Scope as _muster_v1_Scope } from '../../muster/v1/Scope.ts';

export interface CreateApiTokenRequestInit {
  'name'?: (string);
  'role'?: (_muster_v1_RoleInit);
  'ttl'?: (_google_protobuf_DurationInit | null);
  'scope'?: (_muster_v1_ScopeInit | null);
}

export interface CreateApiTokenRequest {
  'name': (string);
  'role': (_muster_v1_Role);
  'ttl': (_google_protobuf_Duration | null);
  'scope': (_muster_v1_Scope | null);
}
