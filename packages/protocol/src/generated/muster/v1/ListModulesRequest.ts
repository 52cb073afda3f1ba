// Original file: proto/muster/v1/file.proto


export interface ListModulesRequestInit {
  'prefix'?: (string);
  'pageSize'?: (number);
  'pageToken'?: (string);
}

export interface ListModulesRequest {
  'prefix': (string);
  'pageSize': (number);
  'pageToken': (string);
}
