// Original file: proto/muster/v1/context.proto

import type { RoleInit as _muster_v1_RoleInit, Role as _muster_v1_Role } from '../../muster/v1/Role.ts';
import type { ScopeInit as _muster_v1_ScopeInit, Scope as _muster_v1_Scope } from '../../muster/v1/Scope.ts';

export interface AuthenticateResponseInit {
  'uid'?: (string);
  'name'?: (string);
  'role'?: (_muster_v1_RoleInit);
  'scope'?: (_muster_v1_ScopeInit | null);
}

export interface AuthenticateResponse {
  'uid': (string);
  'name': (string);
  'role': (_muster_v1_Role);
  'scope': (_muster_v1_Scope | null);
}
