// Original file: proto/muster/v1/publisher.proto


export interface MatchedMemberInit {
  'id'?: (string);
  'online'?: (boolean);
}

export interface MatchedMember {
  'id': (string);
  'online': (boolean);
}
