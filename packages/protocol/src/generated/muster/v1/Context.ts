// Original file: proto/muster/v1/member.proto


export interface ContextInit {
  'address'?: (string);
  'gatewayTarget'?: (string);
  'via'?: (string);
  'gateway'?: (string);
}

export interface Context {
  'address': (string);
  'gatewayTarget': (string);
  'via': (string);
  'gateway': (string);
}
