// Original file: proto/muster/v1/member.proto


export interface HopInit {
  'name'?: (string);
  'method'?: (string);
  'host'?: (string);
  'user'?: (string);
  'port'?: (number);
  'identityFile'?: (string);
  'knownHostsFile'?: (string);
  'discriminator'?: (string);
}

export interface Hop {
  'name': (string);
  'method': (string);
  'host': (string);
  'user': (string);
  'port': (number);
  'identityFile': (string);
  'knownHostsFile': (string);
  'discriminator': (string);
}
