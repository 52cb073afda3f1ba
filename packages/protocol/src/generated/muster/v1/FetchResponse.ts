// Original file: proto/muster/v1/file.proto


export interface FetchResponseInit {
  'data'?: (Buffer | Uint8Array | string);
  'deflated'?: (boolean);
}

export interface FetchResponse {
  'data': (Buffer);
  'deflated': (boolean);
}
