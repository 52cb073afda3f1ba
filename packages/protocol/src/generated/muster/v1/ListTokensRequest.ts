// Original file: proto/muster/v1/context.proto


export interface ListTokensRequestInit {
  'pageSize'?: (number);
  'pageToken'?: (string);
}

export interface ListTokensRequest {
  'pageSize': (number);
  'pageToken': (string);
}
