// Original file: proto/muster/v1/reactor.proto


export interface ReadProgressRequestInit {
  'name'?: (string);
  'key'?: (string);
  'pageToken'?: (string);
}

export interface ReadProgressRequest {
  'name': (string);
  'key': (string);
  'pageToken': (string);
}
