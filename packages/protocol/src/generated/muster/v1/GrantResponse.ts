// Original file: proto/muster/v1/file.proto


export interface GrantResponseInit {
  'grantId'?: (string);
}

export interface GrantResponse {
  'grantId': (string);
}
