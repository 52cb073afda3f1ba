// Original file: proto/muster/v1/file.proto


export interface RemoveModulesRequestInit {
  'source'?: (string);
}

export interface RemoveModulesRequest {
  'source': (string);
}
