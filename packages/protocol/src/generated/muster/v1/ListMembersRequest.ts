// Original file: proto/muster/v1/context.proto


export interface ListMembersRequestInit {
  'target'?: (string);
  'pageSize'?: (number);
  'pageToken'?: (string);
  'contextsOnly'?: (boolean);
}

export interface ListMembersRequest {
  'target': (string);
  'pageSize': (number);
  'pageToken': (string);
  'contextsOnly': (boolean);
}
