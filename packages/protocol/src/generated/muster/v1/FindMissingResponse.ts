// Original file: proto/muster/v1/file.proto


export interface FindMissingResponseInit {
  'sha256'?: (string)[];
}

export interface FindMissingResponse {
  'sha256': (string)[];
}
