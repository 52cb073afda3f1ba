// Original file: proto/muster/v1/agent.proto


export interface HelloInit {
  'version'?: (string);
  'instanceId'?: (string);
  'journalId'?: (string);
  'bootId'?: (string);
  'factsJson'?: (string);
  'features'?: (string)[];
}

export interface Hello {
  'version': (string);
  'instanceId': (string);
  'journalId': (string);
  'bootId': (string);
  'factsJson': (string);
  'features': (string)[];
}
