// Original file: proto/muster/v1/context.proto


export interface JoinResponseInit {
  'certificatePem'?: (string);
}

export interface JoinResponse {
  'certificatePem': (string);
}
