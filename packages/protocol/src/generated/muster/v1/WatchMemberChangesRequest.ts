// Original file: proto/muster/v1/context.proto


export interface WatchMemberChangesRequestInit {
  'cursor'?: (string);
}

export interface WatchMemberChangesRequest {
  'cursor': (string);
}
