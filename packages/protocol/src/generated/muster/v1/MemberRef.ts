// Original file: proto/muster/v1/member.proto


export interface MemberRefInit {
  'id'?: (string);
  'uid'?: (string);
  'online'?: (boolean);
}

export interface MemberRef {
  'id': (string);
  'uid': (string);
  'online': (boolean);
}
