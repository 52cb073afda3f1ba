// Original file: proto/muster/v1/agent.proto


export interface ContextFactsInit {
  'contextUid'?: (string);
  'factsJson'?: (string);
}

export interface ContextFacts {
  'contextUid': (string);
  'factsJson': (string);
}
