// Original file: proto/muster/v1/file.proto


export interface FindMissingRequestInit {
  'sha256'?: (string)[];
}

export interface FindMissingRequest {
  'sha256': (string)[];
}
