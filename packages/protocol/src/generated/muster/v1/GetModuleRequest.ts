// Original file: proto/muster/v1/file.proto


export interface GetModuleRequestInit {
  'name'?: (string);
}

export interface GetModuleRequest {
  'name': (string);
}
