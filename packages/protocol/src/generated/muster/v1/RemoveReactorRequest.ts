// Original file: proto/muster/v1/reactor.proto


export interface RemoveReactorRequestInit {
  'name'?: (string);
}

export interface RemoveReactorRequest {
  'name': (string);
}
