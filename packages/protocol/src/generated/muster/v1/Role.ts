// Original file: proto/muster/v1/token.proto

export const Role = {
  ROLE_UNSPECIFIED: 'ROLE_UNSPECIFIED',
  ROLE_VIEWER: 'ROLE_VIEWER',
  ROLE_OPERATOR: 'ROLE_OPERATOR',
  ROLE_ADMIN: 'ROLE_ADMIN',
} as const;

export type RoleInit =
  | 'ROLE_UNSPECIFIED'
  | 0
  | 'ROLE_VIEWER'
  | 1
  | 'ROLE_OPERATOR'
  | 2
  | 'ROLE_ADMIN'
  | 3

export type Role = typeof Role[keyof typeof Role]
