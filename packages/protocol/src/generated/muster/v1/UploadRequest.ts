// Original file: proto/muster/v1/file.proto


export interface UploadRequestInit {
  'sha256'?: (string);
  'data'?: (Buffer | Uint8Array | string);
}

export interface UploadRequest {
  'sha256': (string);
  'data': (Buffer);
}
