// Original file: proto/muster/v1/reactor.proto


export interface ReactorInit {
  'name'?: (string);
  'active'?: (boolean);
  'address'?: (string);
}

export interface Reactor {
  'name': (string);
  'active': (boolean);
  'address': (string);
}
