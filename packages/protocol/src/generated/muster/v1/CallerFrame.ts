// Original file: proto/muster/v1/trunk.proto


export interface CallerFrameInit {
  'id'?: (number);
  'method'?: (string);
  'request'?: (Buffer | Uint8Array | string);
  'metadata'?: ({[key: string]: string});
  'taken'?: (number);
  'cancel'?: (boolean);
}

export interface CallerFrame {
  'id': (number);
  'method': (string);
  'request': (Buffer);
  'metadata': ({[key: string]: string});
  'taken': (number);
  'cancel': (boolean);
}
