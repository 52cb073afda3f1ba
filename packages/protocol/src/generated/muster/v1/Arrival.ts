// Original file: proto/muster/v1/context.proto


export interface ArrivalInit {
  'uid'?: (string);
  'instanceId'?: (string);
  'origin'?: (string);
  'version'?: (string);
  'address'?: (string);
  'factsJson'?: (string);
  'features'?: (string)[];
}

export interface Arrival {
  'uid': (string);
  'instanceId': (string);
  'origin': (string);
  'version': (string);
  'address': (string);
  'factsJson': (string);
  'features': (string)[];
}
