// Original file: proto/muster/v1/context.proto


export interface ListGroupsRequestInit {
  'pageSize'?: (number);
  'pageToken'?: (string);
}

export interface ListGroupsRequest {
  'pageSize': (number);
  'pageToken': (string);
}
