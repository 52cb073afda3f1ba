// Original file: proto/muster/v1/context.proto


export interface JoinRequestInit {
  'token'?: (string);
  'id'?: (string);
  'publicKeyPem'?: (string);
}

export interface JoinRequest {
  'token': (string);
  'id': (string);
  'publicKeyPem': (string);
}
