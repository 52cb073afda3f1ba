// Original file: proto/muster/v1/reactor.proto


export interface ReadProgressResponseInit {
  'entries'?: ({[key: string]: string});
  'nextPageToken'?: (string);
}

export interface ReadProgressResponse {
  'entries': ({[key: string]: string});
  'nextPageToken': (string);
}
