// Original file: proto/muster/v1/file.proto


export interface PutModulesResponseInit {
  'source'?: (string);
}

export interface PutModulesResponse {
  'source': (string);
}
