// Original file: proto/muster/v1/member.proto


export interface GroupInit {
  'name'?: (string);
  'target'?: (string);
}

export interface Group {
  'name': (string);
  'target': (string);
}
