// Original file: proto/muster/v1/context.proto

import type { RoleInit as _muster_v1_RoleInit, Role as _muster_v1_Role } from '../../muster/v1/Role.ts';

export interface AuthenticateResponseInit {
  'uid'?: (string);
  'name'?: (string);
  'role'?: (_muster_v1_RoleInit);
}

export interface AuthenticateResponse {
  'uid': (string);
  'name': (string);
  'role': (_muster_v1_Role);
}
