// Original file: proto/muster/v1/context.proto


export interface AuthenticateRequestInit {
  'token'?: (string);
  'memberUid'?: (string);
  'credential'?: "token"|"memberUid";
}

export interface AuthenticateRequest {
  'token'?: (string);
  'memberUid'?: (string);
  'credential'?: "token"|"memberUid";
}
