// Original file: proto/muster/v1/reactor.proto


export interface SaveProgressResponseInit {
  'removedUids'?: (string)[];
}

export interface SaveProgressResponse {
  'removedUids': (string)[];
}
