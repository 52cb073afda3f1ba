// Original file: proto/muster/v1/reactor.proto


export interface RemoveReactorResponseInit {
  'removedUids'?: (string)[];
}

export interface RemoveReactorResponse {
  'removedUids': (string)[];
}
