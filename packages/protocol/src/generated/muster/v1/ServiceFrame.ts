// Original file: proto/muster/v1/trunk.proto


export interface ServiceFrameInit {
  'id'?: (number);
  'response'?: (Buffer | Uint8Array | string);
  'code'?: (number);
  'details'?: (string);
  '_response'?: "response";
  '_code'?: "code";
}

export interface ServiceFrame {
  'id': (number);
  'response'?: (Buffer);
  'code'?: (number);
  'details': (string);
  '_response'?: "response";
  '_code'?: "code";
}
