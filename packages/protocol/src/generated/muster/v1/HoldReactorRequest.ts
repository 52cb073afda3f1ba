// Original file: proto/muster/v1/reactor.proto


export interface HoldReactorRequestInit {
  'name'?: (string);
  'holder'?: (string);
  'renewal'?: (boolean);
  'release'?: (boolean);
}

export interface HoldReactorRequest {
  'name': (string);
  'holder': (string);
  'renewal': (boolean);
  'release': (boolean);
}
