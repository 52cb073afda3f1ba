// Original file: proto/muster/v1/reactor.proto


export interface HoldReactorResponseInit {
  'active'?: (boolean);
  'address'?: (string);
}

export interface HoldReactorResponse {
  'active': (boolean);
  'address': (string);
}
