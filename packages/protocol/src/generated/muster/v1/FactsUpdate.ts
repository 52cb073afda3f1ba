// Original file: proto/muster/v1/context.proto


export interface FactsUpdateInit {
  'uid'?: (string);
  'factsJson'?: (string);
  'contextUid'?: (string);
}

export interface FactsUpdate {
  'uid': (string);
  'factsJson': (string);
  'contextUid': (string);
}
