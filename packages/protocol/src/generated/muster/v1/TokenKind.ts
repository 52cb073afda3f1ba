// Original file: proto/muster/v1/token.proto

export const TokenKind = {
  TOKEN_KIND_UNSPECIFIED: 'TOKEN_KIND_UNSPECIFIED',
  TOKEN_KIND_API: 'TOKEN_KIND_API',
  TOKEN_KIND_JOIN: 'TOKEN_KIND_JOIN',
} as const;

export type TokenKindInit =
  | 'TOKEN_KIND_UNSPECIFIED'
  | 0
  | 'TOKEN_KIND_API'
  | 1
  | 'TOKEN_KIND_JOIN'
  | 2

export type TokenKind = typeof TokenKind[keyof typeof TokenKind]
