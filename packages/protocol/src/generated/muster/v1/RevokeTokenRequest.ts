// Original file: proto/muster/v1/context.proto


export interface RevokeTokenRequestInit {
  'name'?: (string);
}

export interface RevokeTokenRequest {
  'name': (string);
}
