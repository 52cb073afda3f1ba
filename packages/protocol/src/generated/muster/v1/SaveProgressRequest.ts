// Original file: proto/muster/v1/reactor.proto


export interface SaveProgressRequestInit {
  'name'?: (string);
  'holder'?: (string);
  'entries'?: ({[key: string]: string});
  'finalizers'?: ({[key: string]: boolean});
}

export interface SaveProgressRequest {
  'name': (string);
  'holder': (string);
  'entries': ({[key: string]: string});
  'finalizers': ({[key: string]: boolean});
}
