// Original file: proto/muster/v1/context.proto


export interface AddContextRequestInit {
  'id'?: (string);
  'address'?: (string);
  'gateway'?: (string);
  'via'?: (string);
  'identityFile'?: (string);
  'knownHostsFile'?: (string);
  'discriminator'?: (string);
  'labels'?: ({[key: string]: string});
}

export interface AddContextRequest {
  'id': (string);
  'address': (string);
  'gateway': (string);
  'via': (string);
  'identityFile': (string);
  'knownHostsFile': (string);
  'discriminator': (string);
  'labels': ({[key: string]: string});
}
